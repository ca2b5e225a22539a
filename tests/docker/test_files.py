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


def test_only_the_web_service_is_published_and_on_loopback(compose):
    services = compose(**SECRETS, COMPOSE_PROFILES="dask")
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", ())]
    assert published == [("web", "127.0.0.1")]


def test_the_image_runs_as_the_user_that_it_adds(stages):
    final = dict(stages[-1])
    assert int(final["USER"]) > 0 and f"useradd --uid {final['USER']} " in final["RUN"]
