# Include this in .gitlab-ci.yml, and give it a schedule. It needs these CI variables: FLEET_SOURCE,
# FLEET_BASE_URL, and FLEET_PUSH_TOKEN, a project access token that may write to the repository.
fleet:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: fleet
  timeout: 5h
  before_script:
    # If the runner's containers cannot create namespaces, fleet uses Landlock instead.
    - apt-get update -qq && apt-get install -y -qq bubblewrap
    - pip install -q "$FLEET_SOURCE"
    - git remote set-url origin "https://fleet:$FLEET_PUSH_TOKEN@$CI_SERVER_HOST/$CI_PROJECT_PATH.git"
  script:
    - fleet add --from plan.yaml
    - fleet run --junit fleet.xml --summary fleet.md || status=$?
    - fleet pr --unfinished
    - exit "${status:-0}"
  allow_failure:
    exit_codes: [3, 4]
  artifacts:
    when: always
    paths: [fleet.md]
    reports:
      junit: fleet.xml
