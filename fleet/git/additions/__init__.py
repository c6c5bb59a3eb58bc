"""Merges what two changes add or remove at one place, where the order does not matter.

rule.py     The merge of one file, which `conflicted.py` describes. It has no I/O.
version.py  One side's text, as lines that know their entries.
entry.py    An entry: an import, a definition, a key, a dependency or a line of prose.
formats.py  Which outline lists a file's entries: `code.py` with `code_names.py`, `toml.py`,
            `yaml.py`, `dependencies.py` or `prose.py`.
"""
