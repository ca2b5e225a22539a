from urllib.parse import urlsplit


def test_a_new_user_labels_while_they_are_a_member(boss, bearer, truth):
    account = {"name": "Zoë B", "role": "annotator"}
    assert boss("POST /users", account, 201) == account
    assert "already" in boss.refused("POST /users", account | {"name": "zoë b"}, 409)
    zoe = bearer(boss("POST /users/Zoë B/tokens", expect=201)["token"])
    assert zoe("GET /me") == account
    zoe("POST /projects/disc/queries", expect=404)
    for _ in range(2):
        boss("PUT /projects/disc/members/Zoë B", expect=204)
    assert boss.column("/projects/disc/members", "name") == ["Zoë B"]
    zoe.label(truth, 1)
    boss("DELETE /projects/disc/members/Zoë B", expect=204)
    zoe("POST /projects/disc/queries", expect=404)
    assert boss("GET /projects/disc")["spent"] == 1


def test_a_role_and_a_deactivation_take_effect_at_once(boss, ann):
    ann("GET /users", expect=403)
    assert boss("PATCH /users/ann", {"role": "manager"})["role"] == "manager"
    assert ann.column("/users", "name") == ["ann", "manager"]
    assert boss("PATCH /users/ann", {"active": False})["active"] is False
    ann("GET /me", expect=401)
    assert "only manager" in boss.refused("PATCH /users/manager", {"role": "annotator"}, 409)


def test_a_token_is_shown_once_and_can_be_revoked(ann, bearer):
    issued = ann("POST /users/ann/tokens", {"name": "laptop"}, 201)
    program = bearer(issued.pop("token"))
    assert program("GET /users/ann/tokens")["results"][-1] == issued
    ann(f"DELETE /tokens/{issued['id']}", expect=204)
    program("GET /me", expect=401)


def test_an_annotator_handles_no_one_elses_tokens(ann, boss):
    (theirs,) = boss.column("/users/manager/tokens", "id")
    ann("GET /users/manager/tokens", expect=403)
    ann("POST /users/manager/tokens", expect=403)
    ann(f"DELETE /tokens/{theirs}", expect=404)
    assert boss("GET /me")["name"] == "manager"


def test_a_sign_in_link_works_once(boss, ann, client, app):
    link = boss("POST /users/ann/sign-in-links", {"reset_password": True}, 201)["url"]
    assert client.post(urlsplit(link).path).status_code == 303
    assert app.test_client().get(urlsplit(link).path).status_code == 404
    assert boss.column("/trail", "action", limit=1) == ["reset a password"]


def test_an_invitation_is_listed_until_it_is_withdrawn(boss, truth, client):
    issued = boss("POST /invitations", {"projects": ["disc"]}, 201)
    link = urlsplit(issued.pop("url")).path
    assert issued["grants"] == "annotator in disc"
    assert boss("GET /invitations")["results"] == [issued]
    assert client.get(link).status_code == 200
    boss(f"DELETE /invitations/{issued['id']}", expect=204)
    assert (boss("GET /invitations")["total"], client.get(link).status_code) == (0, 404)
    assert "'nowhere'" in boss.refused("POST /invitations", {"projects": ["nowhere"]}, 404)
