"""Runs mini-swe-agent with its own prompts and settings, on every task at once.

Its argument is JSON: {"url": URL, "model": NAME, "tasks": [[FOLDER, TEXT], ...]}.
Each task must be submitted, unless it has "may_fail": true.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import yaml
from minisweagent import package_dir
from minisweagent.agents.default import DefaultAgent
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models.litellm_model import LitellmModel

given = json.loads(sys.argv[1])
config = yaml.safe_load((package_dir / "config/mini.yaml").read_text("utf-8"))
config["model"]["model_kwargs"] |= {"api_base": given["url"], "api_key": "none", "timeout": 3600}
del config["agent"]["mode"]  # only its interactive agent has one


def work(folder: str, task: str) -> None:
    name = f"hosted_vllm/{given['model']}"
    model = LitellmModel(model_name=name, cost_tracking="ignore_errors", **config["model"])
    shell = LocalEnvironment(cwd=folder, timeout=600, **config["environment"])
    status = DefaultAgent(model, shell, **config["agent"]).run(task)["exit_status"]
    print(status)
    assert status == "Submitted" or given.get("may_fail")


with ThreadPoolExecutor(len(given["tasks"])) as pool:
    list(pool.map(lambda task: work(*task), given["tasks"]))
