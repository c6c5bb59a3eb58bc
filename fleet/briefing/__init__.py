"""What every agent of a run is told about the project.

rules.py              Reads the files that `rule_kinds.py` lists, and parses them by `rule_text.py`.
skills.py             SKILL.md files. They and some rules have a `front_matter.py`.
instructions.py       The size limit that rules and skills share.
repo_map.py           Ranks the files of `outline.py`, whose `symbols.py` come from `parsing.py`.
named_files.py        The short files that a card names.
lessons.py            What a group's followers are shown of its pilots.
surroundings.py       What an agent's commands can reach.
"""
