#include "recorder/store/reservation_register.h"

#include <cstdlib>
#include <utility>

#include "schema/db/json_columns.h"
#include "schema/model/text.h"

namespace headroom {

ReservationRegister::ReservationRegister(Connection& db) : db_(db) {
  for (Cursor rows = db.Query("SELECT id, node, pod_uid, name, workload, labels, memory_bytes,"
                              " cpu_cores FROM _reservation WHERE to_ms IS NULL");
       rows.Next();) {
    open_by_pod_[rows.Text(2)] = {rows.Int(0),
                                  rows.Int(1),
                                  {rows.Text(2), rows.Text(3), rows.Text(4),
                                   LabelsFromJson(rows.Bytes(5)), rows.Real(6), rows.Real(7)}};
  }
}

void ReservationRegister::Follow(const Batch& batch, const TickRow& tick,
                                 std::optional<int64_t> previous_tick_ms) {
  const int64_t interval_ms =
      batch.node_sample ? batch.node_sample->interval_ms : batch.interval_ms;
  const int64_t previous_ms = previous_tick_ms.value_or(tick.unix_ms - interval_ms);
  const bool follows_on = std::abs(tick.unix_ms - interval_ms - previous_ms) < interval_ms;
  std::map<std::string, OpenRow> earlier = std::exchange(open_by_pod_, {});
  for (const Reservation& reservation : batch.reservations) {
    const auto same = earlier.find(reservation.pod_uid);
    if (same != earlier.end() && same->second.node == tick.node &&
        same->second.reservation == reservation) {
      open_by_pod_.insert(earlier.extract(same));
      continue;
    }
    db_.Run(
        "INSERT INTO _reservation (node, pod_uid, name, workload, labels, from_ms, memory_bytes,"
        " cpu_cores) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        tick.node, reservation.pod_uid, ValidUtf8(reservation.name),
        ValidUtf8(reservation.workload), LabelsToJson(reservation.labels),
        follows_on ? previous_ms : tick.unix_ms - interval_ms, reservation.memory_bytes,
        reservation.cpu_cores);
    open_by_pod_[reservation.pod_uid] = {db_.last_insert_id(), tick.node, reservation};
  }
  for (const auto& [pod_uid, ended] : earlier) {
    db_.Run("UPDATE _reservation SET to_ms = ? WHERE id = ?", previous_ms, ended.row);
  }
}

Allocation ReservationRegister::Sum() const {
  double memory_bytes = 0;
  double vcores = 0;
  for (const auto& [pod_uid, open] : open_by_pod_) {
    memory_bytes += open.reservation.memory_bytes;
    vcores += open.reservation.cpu_cores;
  }
  return {memory_bytes, vcores};
}

}  // namespace headroom
