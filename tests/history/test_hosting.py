import os

import pytest
from support.toolchains import needs

from perfgate.git.hosting import web_address


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@github.com:o/r.git", "https://github.com/o/r"),
        ("ssh://git@git.example:2222/o/r", "https://git.example/o/r"),
        ("http://me:secret@git.example:8080/o/r.git/", "http://git.example:8080/o/r"),
        ("ssh://git@ssh.github.com:443/o/r.git", "https://github.com/o/r"),
        ("git@github.com-work:o/r.git", "https://github.com/o/r"),
        ("git@an-unknown-alias:o/r.git", ""),
        ("/srv/r.git", ""),
        ("my.folder/r.git", ""),
        ("file:///srv/my.git/r", ""),
    ],
)
def test_links_go_to_the_remotes_pages(remote, address):
    assert web_address(remote) == address


@needs("ssh")
def test_ssh_resolves_a_host_alias(tmp_path, monkeypatch):
    # ssh finds its own config by the user's account, so a wrapper names this one.
    (tmp_path / "config").write_text("Host work\n  HostName git.example\n")
    wrapper = tmp_path / "ssh"
    wrapper.write_text(f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec ssh -F "{tmp_path}/config" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert web_address("work:o/r.git") == "https://git.example/o/r"
