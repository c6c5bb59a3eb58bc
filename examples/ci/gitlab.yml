# Include this in .gitlab-ci.yml, and give the pipeline a schedule. docs/ci.md lists its variables.
fleet:
  image: python:3.13
  rules:
    - if: $CI_COMMIT_BRANCH && ($CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web")
  resource_group: fleet
  timeout: 3h
  variables:
    GIT_STRATEGY: clone # a reused clone would have an earlier job's board
    FLEET_JOB: /opt/fleet
    FLEET_FORGE_KIND: gitlab
    FLEET_FORGE_URL: $CI_SERVER_URL
  script:
    - ': "${FLEET_SOURCE:?Set it to the git address of fleet.}"'
    - ': "${FLEET_FORGE_TOKEN:?Set it to an access token with the scopes api and write_repository.}"'
    - git init -q "$FLEET_JOB"
    - git -C "$FLEET_JOB" fetch -q --depth 1 -- "$FLEET_SOURCE" "${FLEET_REF:-HEAD}"
    - git -C "$FLEET_JOB" switch -q --detach FETCH_HEAD
    - bash "$FLEET_JOB/scripts/ci-install" "$FLEET_JOB/venv"
    - git switch -q -C "$CI_COMMIT_BRANCH"
    - '"$FLEET_JOB/venv/bin/python" -I "$FLEET_JOB/scripts/ci_job.py" run fleet-reports'
    - '"$FLEET_JOB/venv/bin/python" -I "$FLEET_JOB/scripts/ci_job.py" publish fleet-reports'
  # This also runs in a job that was cancelled.
  after_script:
    - |
      if [ -d fleet-reports ] && [ ! -e fleet-reports/outputs.env ]; then
        "$FLEET_JOB/venv/bin/python" -I "$FLEET_JOB/scripts/ci_job.py" publish fleet-reports
      fi
  artifacts:
    when: always
    paths: [fleet-reports]
    reports:
      junit: fleet-reports/junit.xml
      dotenv: fleet-reports/outputs.env
