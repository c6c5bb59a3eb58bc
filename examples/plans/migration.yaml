# Moves a project from os.path to pathlib, with a card for each module.
#
#   fleet add --from migration.yaml
#   fleet run PILOT          # the first id of the group; then read its diff, and correct it
#   fleet run
brief: We are moving from os.path to pathlib. Behaviour must not change.
cards:
  - id: pathlib
    title: Use pathlib in {item}
    body: |
      Replace each use of os.path in {item}. Public functions must still take a str.
    each: "src/**/*.py"
    verify: "! grep -n 'os[.]path' {item}"
    touches: "{item}"

  - title: Show pathlib in the README's examples
    touches: README.md

  - title: Forbid os.path
    body: Turn on ruff's PTH rules in pyproject.toml.
    after: pathlib  # waits for the whole group
    verify: grep -q PTH pyproject.toml
