"""Only a browser enforces CORS, so only one can show that the headers are enough."""

import pytest

from tests.support.team import Team, serving

REMEMBER = """async ([url, key]) => {
  const headers = {
    Authorization: `Bearer ${key}`, "Content-Type": "application/json", "Idempotency-Key": "once",
  };
  const send = (method, path, body) => fetch(url + path, { method, headers, body });
  try {
    const { id } = await (await send("POST", "/memories", '{"summary": "port -> 80"}')).json();
    const tagged = (await send("GET", `/records/${id}`)).headers.has("ETag");
    return [tagged, (await send("DELETE", "/records/missing")).status];
  } catch (error) {
    return error.name;
  }
}"""


@pytest.mark.parametrize(("listed", "outcome"), [(True, [True, 404]), (False, "TypeError")])
def test_a_page_on_another_origin_calls_only_if_listed(browser, server, tmp_path, listed, outcome):
    origins = [server.url if listed else "https://app.example.com"]
    with serving(tmp_path, cors={"origins": origins}) as called, browser.new_page() as page:
        alice = Team(called.http)["alice"]
        page.goto(f"{server.url}/health")

        url = f"{called.url}/v1/workspaces/{alice.workspace}"
        assert page.evaluate(REMEMBER, [url, alice.key]) == outcome
        assert alice.v1("GET", "/memories").json()["total"] == listed
