"""What Windows does differently, as far as another system can show it."""

import os
import subprocess
import sys

from jitai_dash import Store, cli


def test_a_redirected_study_file_is_utf8_whatever_the_code_page(store_path, tmp_path):
    Store(store_path).set_spec("trial", {"title": "Étude θ"})
    command = [sys.executable, "-m", "jitai_dash", "spec", "trial", "--store", store_path]
    with (tmp_path / "study.toml").open("wb") as file:
        subprocess.run(command, stdout=file, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    Store(store_path).set_spec("copy", tmp_path / "study.toml")
    assert Store(store_path).spec("copy").title == "Étude θ"


def test_wildcards_are_expanded_where_the_shell_leaves_them(store_path, tmp_path, monkeypatch):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    for number in (1, 2):
        header = "participant,decision,available,action,outcome"
        (tmp_path / f"week{number}.csv").write_text(f"{header}\nP1,{number},1,1,2\n")
    arguments = ["jitai-dash", "load", "trial", f"{tmp_path}/week*.csv", f"--store={store_path}"]
    monkeypatch.setattr("typer.core.os", Windows())
    monkeypatch.setattr(sys, "argv", arguments)
    monkeypatch.setattr(sys, "exit", lambda _: None)
    cli.main()
    assert Store(store_path).info("trial").rows == 2
