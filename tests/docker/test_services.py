"""The image's install steps and the services' commands, run as local processes.

Only places differ from the containers': folders lie under a temporary one, and each service's
address is a free port on loopback.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
import requests
from distributed import Client
from sqlalchemy import create_engine

from tests.faults.crowd import Crowd
from tests.postgres import Postgres
from tests.processes import free_port, is_healthy, running, wait_for

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
FOLDERS = ("/source", "/opt/labeler", "/var/lib/labeler")
SETTINGS = {
    "LABELER_DATABASE_PASSWORD": "p@ss/w:rd#%41",
    "LABELER_SECRET_KEY": "not the default, since there is none",
    "COMPOSE_PROFILES": "dask",
    "LABELER_SCHEDULER": "tcp://dask-scheduler:8786",
    "LABELER_LANES": "2",
}


def moved(text, places):
    return re.sub("|".join(map(re.escape, places)), lambda found: str(places[found[0]]), text)


def install(stage, places):
    """Carry out the build stage, with this Python standing in for the base image's."""
    allowed = (ROOT / "docker/Dockerfile.dockerignore").read_text().split()
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "PIP_COMPILE": "no",
        "PIP_QUIET": "1",
    }
    for instruction, rest in stage[1:]:
        rest = moved(rest, places)
        if instruction == "ARG":
            variables.update([rest.split("=")])
        elif instruction == "WORKDIR":
            (folder := Path(rest)).mkdir()
        elif instruction == "COPY":
            *sources, target = rest.split()
            for source in sources:
                assert f"!{source}" in allowed
                if (ROOT / source).is_dir():
                    ignored = shutil.ignore_patterns("__pycache__")
                    shutil.copytree(ROOT / source, folder / target, ignore=ignored)
                else:
                    shutil.copy(ROOT / source, folder / target)
        else:
            assert instruction == "RUN"
            subprocess.run(rest, shell=True, cwd=folder, env=os.environ | variables, check=True)
    shutil.rmtree(folder)  # the final stage has no sources


def set_up_database(server, environment):
    """What PostgreSQL's own image does with its variables."""
    user, name, password = (environment[f"POSTGRES_{key}"] for key in ("USER", "DB", "PASSWORD"))
    engine = create_engine(server.url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        run = connection.connection.execute
        run(f"ALTER ROLE {user} PASSWORD '{password}'")
        run(f"CREATE DATABASE {name}")
        (server.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256")
        run("SELECT pg_reload_conf()")
    engine.dispose()


class Containers:
    """Each gets the image's variables and its service's, and none of this process's."""

    def __init__(self, stage, services, places, port):
        self.services, self.places = services, places
        self.home = places["/var/lib/labeler"]
        self.home.mkdir()
        image = dict(moved(rest, places).split("=") for word, rest in stage if word == "ENV")
        image["PATH"] = image["PATH"].replace("$PATH", os.defpath)
        assert image["LABELER_PORT"] == str(services["web"]["ports"][0]["target"])
        local = {"HOME": str(self.home), "LABELER_HOST": "127.0.0.1", "LABELER_PORT": str(port)}
        self.image = image | local | {"TMPDIR": str(self.home)}
        check = dict(stage)["HEALTHCHECK"].partition("CMD")[2]
        self.health_check = json.loads(moved(check, places))

    def environment(self, service):
        own = self.services[service].get("environment", {})
        return self.image | {name: moved(value, self.places) for name, value in own.items()}

    def up(self, service):
        command = [moved(word, self.places) for word in self.services[service]["command"]]
        return running(command, self.environment(service), cwd=self.home)

    def execute(self, *command):
        options = {"env": self.environment("web"), "cwd": self.home, "text": True}
        return subprocess.run(command, capture_output=True, **options)

    def is_healthy(self):
        return self.execute(*self.health_check).returncode == 0


@pytest.mark.filterwarnings("ignore:Mismatched versions")  # the image has no pandas
def test_the_services_label_a_pool_together(compose, stages, tmp_path):
    services, port = compose(**SETTINGS), free_port()
    address, scheduler = f"http://127.0.0.1:{port}", f"127.0.0.1:{free_port()}"
    with ExitStack() as stack:
        database = stack.enter_context(Postgres.started())
        set_up_database(database, services["database"]["environment"])
        places = {path: tmp_path / path[1:].replace("/", "-") for path in FOLDERS}
        places |= {"database:5432": f"127.0.0.1:{database.port}", "dask-scheduler:8786": scheduler}
        install(stages[0], places)
        containers = Containers(stages[1] + stages[2], services, places, port)
        assert not containers.is_healthy()
        up = {
            name: stack.enter_context(containers.up(name))
            for name in services
            if name != "database"
        }
        # Its first start compiles the numerical code.
        wait_for(lambda: is_healthy(address), "the web service", seconds=600)
        assert containers.is_healthy()
        assert "<form" in requests.get(f"{address}/sign-in").text
        containers.execute("labeler", "user", "add", "ada", "--role", "manager").check_returncode()
        token = containers.execute("labeler", "user", "token", "ada").stdout.strip()
        label_a_pool(address, token)
        with Client(scheduler, set_as_default=False) as cluster:
            assert sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())
        for name in ("web", "worker"):
            up[name].terminate()
            assert up[name].wait(45) == 0


def label_a_pool(address, token):
    def call(method, path, **options):
        headers = {"Authorization": f"Bearer {token}"}
        reply = requests.request(method, f"{address}/api/v1/{path}", headers=headers, **options)
        assert reply.ok, reply.text
        return reply.json()

    def completed_labels():
        estimates = call("GET", "projects/disc/estimate")
        assert not estimates["failures"]
        return estimates["completed"] and estimates["completed"]["labels"]

    points = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    truth = {str(row): "ab"[int(np.hypot(*point) < 0.8)] for row, point in enumerate(points)}
    table = "x,y\n" + "".join(f"{x},{y}\n" for x, y in points)
    pool = call("POST", "uploads", files={"file": ("disc.csv", table)})["id"]
    project = {"name": "disc", "classes": ["a", "b"], "budget": 20, "strategy": "s2"}
    call("POST", "projects", json=project | {"pool": pool})
    with closing(Crowd([address], [token], truth, "disc")) as crowd:
        crowd.finish()
    wait_for(lambda: completed_labels() == 20, "the estimate", seconds=600)
