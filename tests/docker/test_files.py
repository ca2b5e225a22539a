"""What the Dockerfile and the compose file promise, read without a Docker engine."""

import pytest

SECRETS = {"LABELER_DATABASE_PASSWORD": "secret-1", "LABELER_SECRET_KEY": "secret-2"}


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(compose, missing):
    with pytest.raises(ValueError, match=missing):
        compose(**SECRETS | {missing: ""})


def test_dask_is_optional_and_is_given_no_secret(compose):
    plain = compose(**SECRETS)
    assert plain.keys() == {"database", "web", "worker"}
    everything = compose(**SECRETS, COMPOSE_PROFILES="dask")
    assert everything.keys() - plain.keys() == {"dask-scheduler", "dask-worker"}
    for name in everything.keys() - plain.keys():
        assert "secret-" not in str(everything[name])
        assert not everything[name]["networks"].keys() & plain["database"]["networks"].keys()


def test_the_web_process_and_the_worker_share_the_key_and_who_may_be_trusted(compose):
    given = {"LABELER_WEBHOOK_URLS": "https://hooks.example.org", "LABELER_OIDC_GROUPS": "staff"}
    services = compose(**SECRETS, **given)
    for name in ("web", "worker"):
        wanted = given | {"LABELER_SECRET_KEY": "secret-2"}
        assert services[name]["environment"].items() >= wanted.items()


def test_only_the_web_service_is_published_and_on_loopback(compose):
    services = compose(**SECRETS, COMPOSE_PROFILES="dask")
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", ())]
    assert published == [("web", "127.0.0.1")]


def test_the_image_runs_as_the_user_that_it_adds(stages):
    assert stages[2][0] == ("FROM", "background")
    final = dict(stages[1] + stages[2])
    assert int(final["USER"]) > 0 and f"useradd --uid {final['USER']} " in final["RUN"]


def test_a_service_that_serves_no_pages_has_no_health_check_at_all(compose, stages):
    """`up --wait` accepts a container with none, but Compose 2 fails on one that is disabled."""
    services = compose(**SECRETS, COMPOSE_PROFILES="dask")
    assert stages[1][0][1].endswith(" AS background") and "HEALTHCHECK" not in dict(stages[1])
    for name in ("worker", "dask-scheduler", "dask-worker"):
        assert services[name]["build"]["target"] == "background"
        assert "healthcheck" not in services[name]
    assert "target" not in services["web"]["build"] and "HEALTHCHECK" in dict(stages[2])


def test_dask_leaves_the_memory_cap_to_labeler(compose):
    command = compose(**SECRETS, COMPOSE_PROFILES="dask")["dask-worker"]["command"]
    assert "--memory-limit=0" in command
