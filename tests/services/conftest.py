import httpx2
import pytest

from servers import ROOT_TOKEN, remote


@pytest.fixture(scope="session")
def hosted(server, small_studies):
    """The small studies on the server. Tests may add decisions on pairs of their own."""
    (project := remote(server.url)).link(*small_studies)
    return project


@pytest.fixture(scope="session")
def http(server):
    with httpx2.Client(
        base_url=server.url, headers={"authorization": f"Bearer {ROOT_TOKEN}"}, trust_env=False
    ) as client:
        yield client
