# shellcheck shell=bash
# The advice for a system's unit and a user's unit of one name, with `systemctl show` as the oracle.

as_carol() { systemctl --user --machine carol@ "$@"; }

start_users_manager() {
  local service
  echo 'carol:x:1001:1001::/tmp:/bin/sh' >>/etc/passwd
  echo 'carol:x:1001:' >>/etc/group
  mkdir -p /etc/pam.d
  for service in login systemd-user; do
    printf '%s\n' {auth,account}' required pam_permit.so' 'session required pam_systemd.so' \
      >"/etc/pam.d/$service"
  done
  systemctl start systemd-logind
  loginctl enable-linger carol
  eventually as_carol is-active basic.target
}

# The units are as recorded. The hours of use that advice needs are made up.
four_hours_of_units() {
  sqlite3 -readonly -csv -header /var/lib/headroom/headroom.db "
    select 1772323200 + value * 3600 as time, name, workload, runtime, cgroup, labels, 0.25 as cpu_cores,
           iif(workload like 'carol/%', 200, 100) << 20 as memory_bytes
    from containers, generate_series(1, 5) where name = 'sized.service'"
}

limits_of_units() {
  systemctl show --value --property MemoryMax sized.service
  as_carol show --value --property MemoryMax sized.service
}

test_systemd() {
  local manager
  start_users_manager
  for manager in system user; do
    mkdir -p "/etc/systemd/$manager"
    printf '[Service]\nExecStart=/bin/sleep 1d\n' >"/etc/systemd/$manager/sized.service"
  done
  systemctl start sized.service
  as_carol start sized.service
  expect "a user's unit is a workload of its own" \
    "select workload from containers where name = 'sized.service' order by 1" \
    carol/sized.service sized.service

  four_hours_of_units | headroom import - --db /tmp/units.db
  headroom advise --db /tmp/units.db --format systemd | tee /out/systemd-advice.sh | sh -e
  agree "each manager has taken the advice for its own unit" \
    "select 115 << 20 union all select 230 << 20" limits_of_units
  systemctl stop sized.service
  loginctl disable-linger carol
}
