"""No text is lost to an encoding, and a full or closed output gives no traceback."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from paramsim.cli.main import main
from paramsim.specs.reading.catalogue import bundled

TITLE = "Núñez → 神経"


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.fixture
def printed(monkeypatch, tmp_path):
    """The bytes of both streams, when they have a narrow encoding."""
    monkeypatch.chdir(tmp_path)

    def run(command, encoding, stream=io.TextIOWrapper):
        streams = [stream(io.BytesIO(), encoding=encoding, newline="\n") for _ in range(2)]
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["paramsim", *command.split()])
            patch.setattr(sys, "stdout", streams[0])
            patch.setattr(sys, "stderr", streams[1])
            with pytest.raises(SystemExit):
                main()
        return [stream.buffer.getvalue() for stream in streams]

    return run


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_redirected_output_is_utf_8(printed, write, encoding):
    for name, path in bundled("workload").items():
        assert path.read_text(encoding="utf-8") in printed(f"show {name}", encoding)[0].decode()
    write("w.yaml", f"name: {TITLE}\nlayers: [4, 2]")
    printed("export w.yaml --out w.der", encoding)
    assert yaml.safe_load(printed("import w.der", encoding)[0])["name"] == TITLE
    assert TITLE in printed("simulate -m sun4 -w w.yaml -s cco", encoding)[0].decode()


def test_a_terminal_and_stderr_get_escapes(printed, write):
    write("w.yaml", f'name: "{TITLE}\\e"\nlayers: [4, 2]')
    shown = printed("simulate -m sun4 -w w.yaml -s cco", "cp1252", Terminal)[0]
    assert r"Núñez \u2192 \u795e\u7d4c\x1b" in shown.decode("cp1252")
    assert rb"'\u795e'" in printed("show 神", "cp1252")[1]


def ended(command, **streams):
    command = [sys.executable, "-m", "paramsim", *command.split()]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **streams)
    return done.returncode, done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize("command", ["--help", "schema experiment"])
def test_a_full_disk_gets_a_message(command):
    with open("/dev/full", "w") as full:
        status, message = ended(command, stdout=full)
    assert (status, message.count("\n")) == (1, 1)
    assert message.startswith("error: the output cannot be written: ")


def test_a_reader_that_left_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert ended("simulate -m sun4 -w mlp -s cco", stdout=pipe) == (0, "")
