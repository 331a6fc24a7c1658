"""What the server refuses."""

import json
import socket
from pathlib import Path

import pytest

from browsers import request
from helpers import cli, write_blobs, write_photos

PETS = "pets.csv", "--preset", "ipal"


@pytest.fixture
def address(review):
    write_photos("pets.csv", ["a", "b", "a|b"] * 2, (60, 40))
    return review("pets.csv", embeddings="e.npy").address


def test_no_one_else_gets_in(address):
    status, _, headers = request(address)
    assert status == 200 and "default-src 'none'" in headers["content-security-policy"]
    asked, wrong = json.dumps({"tab": "t", "n": 1}), address[:-2] + "/"
    routes = {"": None, "files/large/1-0": None, "next": asked, "download/labels.csv": "{}"}
    for route, body in routes.items():
        assert request(address, route, body)[0] == 200
        assert request(wrong, route, body)[0] == 403
        assert request(address, route, body, Host="pets.example")[0] == 403
        assert request(address, route, body, Origin="http://pets.example")[0] == 403


def test_a_path_and_an_odd_or_large_request_are_refused(address):
    assert request(address, "files/large/0.jpg")[0] == 404
    assert request(address, "answer", "[1]")[0] == 400
    assert request(address, "answer", " " * 300_000)[0] == 413


def test_mistakes_end_before_any_server_starts():
    write_blobs()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("review", *PETS, "--port", taken.getsockname()[1], code=2).output
    assert "0.95" in cli("review", *PETS, "--target", 95, code=2).output
    assert "Name the data" in cli("review", code=2).output
    assert "does not exist" in cli("review", "other.csv", code=2).output
    assert not Path("other.answers.db").exists()
