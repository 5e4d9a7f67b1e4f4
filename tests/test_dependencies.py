"""pyproject.toml declares what `src` imports, and nothing else."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOR_DEVELOPERS = ("test", "lint")
# Loaded by name: the drivers by an address, the middleware by Django, and the zones by zoneinfo.
WITHOUT_IMPORT = {"psycopg", "pymysql", "tzdata", "whitenoise"}
ONLY_CAPPED = {"cryptography"}  # other libraries import it


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    lists = [project["dependencies"], *(extras[k] for k in extras if k not in FOR_DEVELOPERS)]
    return {name_of(requirement) for one in lists for requirement in one} - {"coursemine"}


def imported():
    modules = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    packages = {module.partition(".")[0] for module in modules}
    providers = packages_distributions()
    foreign = packages - sys.stdlib_module_names - {"coursemine"}
    return {name_of(providers.get(package, [package])[0]) for package in foreign}


def test_what_is_declared_is_what_is_imported():
    assert declared() == imported() | WITHOUT_IMPORT | ONLY_CAPPED


def test_frames_parquet_and_sql_need_no_pyarrow(tmp_path):
    code = """
import sys
sys.modules["pyarrow"] = None
import coursemine as cm, pandas as pd
frame = pd.DataFrame({"student": list("abc"), "Ex1": [1, 0, 1], "Exam": [7.5, 3.0, 9.0]})
assert cm.read(frame).population.n == 3
frame.to_csv("table.csv", index=False)
warehouse = cm.Warehouse("home")
warehouse.import_files("table.csv", course="Logic")
warehouse.sql("SELECT student, mark AS Exam FROM marks").rows.write_parquet("marks.parquet")
assert cm.read("marks.parquet").population.n == 3
assert warehouse.export("parquet") and warehouse.export("csv", "csv")
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
