import pytest

import plait
from notes import clinics


@pytest.fixture
def project(tmp_path):
    return plait.Project(tmp_path / "project")


@pytest.fixture(scope="session")
def linked(tmp_path_factory):
    """The three clinics. Tests must not change it."""
    (project := plait.Project(tmp_path_factory.mktemp("notes") / "project")).link(clinics())
    return project
