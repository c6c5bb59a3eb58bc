# Include this in .gitlab-ci.yml, and give it a schedule. It needs these CI variables: FLEET_SOURCE,
# FLEET_BASE_URL, and FLEET_PUSH_TOKEN, a project access token with the scopes api and write_repository.
# Each card gets a merge request, and each job deals with the reviews since the last.
fleet:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: fleet
  timeout: 5h
  variables:
    GITLAB_TOKEN: $FLEET_PUSH_TOKEN
  before_script:
    # If the runner's containers cannot create namespaces, fleet uses Landlock instead.
    - apt-get update -qq && apt-get install -y -qq bubblewrap
    - pip install -q "$FLEET_SOURCE"
    - git remote set-url origin "https://fleet:$FLEET_PUSH_TOKEN@$CI_SERVER_HOST/$CI_PROJECT_PATH.git"
    - git switch "$CI_COMMIT_BRANCH"
  script:
    - fleet add --from plan.yaml
    - fleet sync || test $? = 1
    - fleet run --junit fleet.xml --summary fleet.md || status=$?
    - fleet pr --each --unfinished
    - exit "${status:-0}"
  allow_failure:
    exit_codes: [3, 4]
  artifacts:
    when: always
    paths: [fleet.md]
    reports:
      junit: fleet.xml
