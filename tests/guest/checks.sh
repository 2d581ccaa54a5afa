# shellcheck shell=bash
# What the jobs in the guest share: starting systemd, waiting, and comparing with an oracle.
[[ ${HEADROOM_GUEST:-} ]] || exit 2

database=/var/lib/headroom/headroom.db
# Emulation on a busy machine is slow, and only a failure waits this long.
patience_s=120
passed=0
failed=0

# eventually COMMAND...: runs it until it succeeds.
eventually() {
  local deadline_s=$((SECONDS + patience_s))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline_s)) || { echo "Waited in vain for: $*" && return 1; }
    sleep 0.5
  done
}

fails() { ! "$@" >/dev/null 2>&1; }
sql() { sqlite3 -readonly -cmd '.timeout 10000' $database "$1"; }
holds() { [[ $(sql "$1") == 1 ]]; }

start_systemd() {
  systemd-machine-id-setup 2>/dev/null
  kill -USR1 1
  eventually systemctl is-active basic.target
}

# agree CLAIM QUERY ORACLE...: passes once the query prints what the oracle command prints, and that
# is not nothing. Both lag, so both are asked again. A failure is counted, and the job goes on.
agree() {
  local claim=$1 query=$2 deadline_s=$((SECONDS + patience_s)) expected recorded
  shift 2
  until
    expected=$("$@" 2>&1) && recorded=$(sql "$query" 2>&1) &&
      [[ $expected && $recorded == "$expected" ]]
  do
    if ((SECONDS >= deadline_s)); then
      printf 'FAILED: %s\n-- expected:\n%s\n-- recorded:\n%s\n' "$claim" "$expected" "${recorded:-}"
      failed=$((failed + 1))
      # The run has failed, so the remaining checks only add detail.
      patience_s=20
      return
    fi
    sleep 0.5
  done
  echo "ok at $SECONDS s: $claim: ${recorded//$'\n'/, }"
  passed=$((passed + 1))
}

# expect CLAIM QUERY LINE...: the same for an answer that is known beforehand.
expect() { agree "$1" "$2" printf '%s\n' "${@:3}"; }
