"""Quotes, apostrophes and backslashes in the commands and the settings of Windows."""

import json
import ntpath
import random
import subprocess

import pytest

from ptxfit.inputs.cuda.builds.invocation import invocation_of
from ptxfit.inputs.cuda.builds.reading import build_in
from ptxfit.settings.shell_words import split_portable_words, split_words
from ptxfit.toolchain.nvcc.flags import FlagReader
from ptxfit.toolchain.nvcc.spelling import Spelling
from support.cuda import entry, write

SPLIT_BY_THE_C_RUNTIME = """
import json, subprocess, sys
echo = [sys.executable, "-I", "-S", "-c", "import sys; print(ascii(sys.argv[1:]))"]
for line in json.load(sys.stdin):
    print(subprocess.check_output(f"{subprocess.list2cmdline(echo)} {line}", text=True), end="")
"""
READ_ON_WINDOWS = r"""
from ptxfit.inputs.cuda.builds.invocation import spelling_of
from ptxfit.settings.values import read_flags
from ptxfit.toolchain.nvcc.flags import FlagReader
setting, commands = given
(reader := FlagReader()).read(read_flags(setting), "C:\\p")
words = [spelling_of(each).words_of(each)[1:] for each in commands]
answer = reader.flags.macros, reader.flags.include_folders, words
"""


def random_text(rng, longest):
    return "".join(rng.choices('ab  \t"""\'\\\\\\é^%', k=rng.randrange(longest)))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"-IC:\O'Brien\a -IC:\O'Brien\b", [r"-IC:\O'Brien\a", r"-IC:\O'Brien\b"]),
        ("-DC='x' 'a b'", ["-DC='x'", "'a", "b'"]),
        ("-IC:\\a\\ -Ib\\", ["-IC:\\a\\", "-Ib\\"]),
        (r'-I"C:\a b\\" -DA', ["-IC:\\a b\\", "-DA"]),
        (r'-I"C:\a b\" -DA', [r'-IC:\a b" -DA']),
        (r"a\\\"b a\\b", [r"a\"b", r"a\\b"]),
        ('"-DS=""a b""" ""', ['-DS="a b"', ""]),
        ("-DA\r\n-DB\r\n", ["-DA", "-DB"]),
    ],
)
def test_a_command_is_split_by_the_c_runtimes_rules(command, words):
    assert split_words(command, is_of_windows=True) == words


@pytest.mark.parametrize("seed", range(5))
def test_splitting_undoes_pythons_joining(seed):
    rng = random.Random(seed)
    for _ in range(1000):
        words = [random_text(rng, 8) for _ in range(rng.randrange(5))]
        assert split_words(subprocess.list2cmdline(words), is_of_windows=True) == words


def test_a_program_on_windows_gets_the_same_words(shared_machine):
    rng = random.Random(0)
    lines = [
        "".join(random_text(rng, 20) for _ in range(2000)) + ending for ending in ("", "\\", '"')
    ]
    run = shared_machine.python("-c", SPLIT_BY_THE_C_RUNTIME, text=json.dumps(lines))
    assert run.stdout.splitlines() == [ascii(split_words(each, True)) for each in lines], run.stderr


@pytest.mark.parametrize(
    "text",
    [
        "-I'my headers' -DPAIR='a b' -D'N=1' '-DS=\"a b\"'",
        "-Ithird_party/my' 'headers -DC=\"'x'\"",
        r'-DS=\"a\" "-DT=\"a b\"" -DE=""',
        "-Xcompiler '-DA -DB'",
    ],
)
def test_a_setting_that_systems_share_means_the_same_on_both(text):
    assert split_portable_words(text, True) == split_portable_words(text, False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r"-I..\O'Brien -IC:/James'/b", [r"-I..\O'Brien", "-IC:/James'/b"]),
        (r"-IC:\O'Brien -DPAIR='a b'", [r"-IC:\O'Brien", "-DPAIR=a b"]),
        ("-IO'Brien -DA", ["-IO'Brien", "-DA"]),
        (r"-I'C:\a b\' -IC:\'c d'", ["-IC:\\a b\\", r"-IC:\c d"]),
        (r'-I"C:\a b\\" -IC:\c' + "\\", ["-IC:\\a b\\", "-IC:\\c\\"]),
    ],
)
def test_a_setting_takes_windows_paths(text, words):
    assert split_portable_words(text, True) == words


def test_a_setting_whose_quote_is_escaped_by_mistake_is_refused():
    with pytest.raises(ValueError, match="No closing quotation"):
        split_portable_words(r'-I"C:\a b\" -DA', True)


def test_on_windows_each_text_is_read_as_its_writer_meant(on_windows):
    setting = r"-IC:\O'Brien -DPAIR='a b' " + "-Xcompiler \"-DINNER='c d'\""
    commands = ["nvcc -DC='x'", "/usr/bin/nvcc -DC='x'"]
    macros, folders, words = on_windows.evaluate(READ_ON_WINDOWS, setting, commands)
    assert macros == ["-DPAIR=a b", "-DINNER=c d"]
    assert folders == [r"C:\O'Brien"]
    assert words == [["-DC='x'"], ["-DC=x"]]


def words_in_the_build(path):
    ((command,),) = build_in(str(path)).commands.values()
    return invocation_of(command).words


@pytest.mark.parametrize(
    "command",
    [
        "nvcc.exe {}",
        r'cmd.exe /c "C:\nvcc.exe" {}',
        r'C:\Windows\system32\cmd.exe /C "cd /D C:\p && "C:\Program Files\nvcc.exe" {}"',
        r'cmd.exe /s /c ""C:\Program Files\nvcc.exe" {}"',
    ],
)
def test_a_database_from_windows_is_read_by_its_rules(tmp_path, command):
    line = command.format(r"""-I..\O'Brien -I"a b\\" -c k.cu""")
    database = write(tmp_path, compile_commands_json=[entry(tmp_path, line)])
    assert words_in_the_build(database) == (r"-I..\O'Brien", "-Ia b\\", "-c", "k.cu")


def test_ninja_quotes_its_paths_as_on_the_system_of_the_command(tmp_path):
    text = "rule cuda\n  command = nvcc.exe -c $in -o $out\nbuild it's.obj: cuda my$ k.cu\n"
    words = words_in_the_build(write(tmp_path, build_ninja=text))
    assert words == ("-c", "my k.cu", "-o", "it's.obj")


def test_a_response_file_is_read_by_its_commands_rules(tmp_path):
    write(tmp_path, flags_rsp="-IO'Brien -I\"a b\\\\\"\r\n-IO'Hara\r\n")
    (reader := FlagReader()).read(["-optf", "flags.rsp"], str(tmp_path), Spelling(True))
    names = [ntpath.basename(each.rstrip("/")) for each in reader.flags.include_folders]
    assert names == ["O'Brien", "a b", "O'Hara"]
