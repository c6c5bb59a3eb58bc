# Runs commands side by side, for scripts that source this file.
#   start COMMAND...   runs it in the background, and keeps its output
#   finish             waits for all of them, prints each one's output, and fails if any failed

job_logs=$(mktemp -d)
trap 'rm -rf "$job_logs"' EXIT
job_ids=()
job_names=()

start() {
  "$@" >"$job_logs/${#job_ids[@]}" 2>&1 &
  job_ids+=("$!")
  job_names+=("$*")
}

finish() {
  local number verdict failed=0
  for number in "${!job_ids[@]}"; do
    verdict=passed
    wait "${job_ids[number]}" || { verdict=FAILED; failed=1; }
    echo "== ${job_names[number]}: $verdict"
    cat "$job_logs/$number"
  done
  job_ids=()
  job_names=()
  return "$failed"
}
