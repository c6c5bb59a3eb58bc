"""fleet.toml: its keys, how it is read, and how `fleet init` writes it.

- `schema.py` and `roles.py` declare the keys, with the kinds of value in `fields.py`.
  `json_schemas.py` derives the schemas for editors.
- `files.py` finds the files. `loading.py` reads and validates them, with `normalising.py`,
  `mcp_json.py` and `error_messages.py`. `variables.py` reads the variables that they name.
- `external.py` and `presets.toml` describe the external agents.
- `grants.py` lists what a checkout's config would start, open or send, for `fleet trust`.
- `starter.py` writes a first file, from the guesses of `detection.py` and `linters.py`.
  They read through `project_files.py`.
"""
