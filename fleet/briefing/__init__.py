"""What every agent of a run is told about the project.

rules.py, skills.py   AGENTS.md and SKILL.md files.
repo_map.py           Ranks the files of `outline.py`, whose `symbols.py` come from `parsing.py`.
named_files.py        The short files that a card names.
lessons.py            What a group's followers are shown of its pilots.
surroundings.py       What an agent's commands can reach.
"""
