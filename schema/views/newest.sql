-- The time of the newest sample.
CREATE VIEW _newest AS {{select newest}};
