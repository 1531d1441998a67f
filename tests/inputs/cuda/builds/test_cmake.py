"""Flags from a CMake project that has not been configured."""

import json
import os
import random
import shlex
import subprocess
from pathlib import Path

import pytest

from ptxfit.files import observing
from ptxfit.inputs.cuda.builds.cmake import guess, state
from support import tool

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the expected paths are POSIX ones")

START = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX CUDA)\n"
TARGET = "add_executable(t k.cu)\n"
WHOLE = {
    "CMakeLists.txt": r"""cmake_minimum_required(VERSION 3.20)
        project(whole VERSION 2.5 LANGUAGES CXX CUDA)  # A comment (with "marks".
        #[[ add_compile_definitions(IN_A_COMMENT) ]]
        list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
        include(Helpers)
        option(FAST "Use fast math" ON)
        set(TILE 64 CACHE STRING "")
        set(CMAKE_CXX_STANDARD 14)
        set(CMAKE_CUDA_ARCHITECTURES 75-real 80 90-virtual)
        if(FAST AND NOT (WIN32 OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.1))
          string(APPEND CMAKE_CUDA_FLAGS " --use_fast_math -Xptxas -O2")
        endif()
        include_directories(SYSTEM outside)
        add_definitions(-DOLD=1 -lineinfo)
        add_subdirectory(libraries)
        add_subdirectory(app)
        add_compile_definitions(TOO_LATE)""",
    "cmake/Helpers.cmake": r"""include_guard()
        function(add_kernels name)
          cmake_parse_arguments(ARG "RDC" "REGISTERS" "SOURCES" ${ARGN})
          add_library(${name} SHARED ${ARG_SOURCES})
          set_target_properties(${name} PROPERTIES CUDA_SEPARABLE_COMPILATION ${ARG_RDC})
          target_compile_options(${name} PRIVATE
            $<$<COMPILE_LANGUAGE:CUDA>:-maxrregcount=${ARG_REGISTERS} --extended-lambda>
            $<$<CONFIG:Debug>:-G> "SHELL:-Xptxas -v" $<$<COMPILE_LANGUAGE:CXX>:-Wall>)
        endfunction()
        macro(define text)
          string(REGEX REPLACE "^([a-z]+)-([0-9]+)$" "\\1=\\2" pair ${text})
          string(TOUPPER ${pair} pair)
          add_compile_definitions(${pair})
        endmacro()""",
    "libraries/CMakeLists.txt": "add_subdirectory(deep)",
    "libraries/deep/CMakeLists.txt": """add_library(base INTERFACE)
        target_include_directories(base INTERFACE
          $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
        target_compile_features(base INTERFACE cuda_std_11 cxx_std_17)
        add_library(middle STATIC middle.cu)
        add_library(whole::middle ALIAS middle)
        target_link_libraries(middle PUBLIC base)
        target_compile_definitions(middle PUBLIC SHOWN PRIVATE HIDDEN)""",
    "libraries/deep/middle.cu": "",
    "app/CMakeLists.txt": """file(GLOB_RECURSE sources *.cu)
        add_kernels(my-app RDC SOURCES ${sources} REGISTERS 40)
        target_link_libraries(my-app PRIVATE whole::middle m)
        target_include_directories(my-app BEFORE PRIVATE "my headers")
        math(EXPR half "${TILE} / 2")
        foreach(each half-${half} major-${PROJECT_VERSION_MAJOR})
          define(${each})
        endforeach()
        target_compile_definitions(my-app PRIVATE NAME="app" -DMODE=$<IF:$<BOOL:${FAST}>,1,2>)
        set_source_files_properties(inner/k.cu PROPERTIES COMPILE_FLAGS "-fmad=false -DOWN")""",
    "app/inner/k.cu": "",
}
SOURCE = "app/inner/k.cu"


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def guessed(folder, files, source="k.cu"):
    save(folder, {"CMakeLists.txt": files} if isinstance(files, str) else files)
    return guess(str(folder / source), str(folder), (13, 0))


def flags(folder, files, source="k.cu"):
    """The words as one text, less those of every Release build."""
    words = [x for x in guessed(folder, files, source).words if x not in ("-O3", "-DNDEBUG")]
    return " ".join(words).replace(str(folder), ".")


def test_the_words_are_those_of_cmake(nvcc, tmp_path):
    found = guessed(tmp_path, WHOLE, SOURCE)
    options = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=1", f"-DCMAKE_CUDA_COMPILER={nvcc}"]
    options += ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CUDA_USE_RESPONSE_FILE_FOR_INCLUDES=0"]
    library = f"-L{Path(nvcc).parents[1] / 'lib'}"
    command = [tool("cmake"), "-B", "build", *options, f"-DCMAKE_CUDA_FLAGS={library}"]
    subprocess.run(command, cwd=tmp_path, check=True)
    commands = json.loads((tmp_path / "build/compile_commands.json").read_text())
    (entry,) = (each for each in commands if each["file"].endswith(SOURCE))
    words = shlex.split(entry["command"].replace("--generate-code", "-gencode"))[2:-4]
    if "--options-file" in words:
        file = Path(entry["directory"], words.pop(words.index("--options-file") + 1))
        words += shlex.split(file.read_text())
    words = shlex.split(shlex.join(words).replace("-isystem=", "-isystem "))
    expected = set(words) - {library, "--options-file", "-Xcompiler=-fPIC", "-x", "cu"}
    assert set(found.words) == expected
    assert [x for x in found.words if x[:2] == "-I"] == [x for x in words if x[:2] == "-I"]
    assert found.names_the_file
    assert found.build_file == str(tmp_path / "app/CMakeLists.txt")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("set(x a b c)\nlist(REMOVE_ITEM x b)\nlist(JOIN x + x)", "a+c"),
        ("set(x 100 75 80)\nlist(SORT x COMPARE NATURAL)\nlist(GET x 0 x)", "75"),
        ("set(x a.h b.cu)\nlist(FILTER x EXCLUDE REGEX \\\\.h$)", "b.cu"),
        ("set(y a)\nlist(TRANSFORM y APPEND b OUTPUT_VARIABLE x)", "ab"),
        ('string(REPLACE . "" x 8.6)', "86"),
        ('string(REGEX MATCH "[0-9]+" x sm_86a)', "86"),
        ("get_filename_component(x a/b.c.d NAME_WE)", "b"),
        ("set(a_b 1)\nset(n b)\nset(x ${a_${n}})", "1"),
        ("set(x [=[${a}]=])", "${a}"),
        (
            "foreach(i RANGE 1 9)\nif(i GREATER 3)\nbreak()\nendif()\n"
            "set(x ${x}${i})\nendforeach()",
            "123",
        ),
        ('set(x 1)\nwhile(x LESS 5)\nmath(EXPR x "${x} * 2")\nendwhile()', "8"),
        (
            "function(f)\nset(x 1 PARENT_SCOPE)\nreturn()\n"
            "set(x 2 PARENT_SCOPE)\nendfunction()\nF()",
            "1",
        ),
        ('if(v12 MATCHES "^v([0-9]+)")\nset(x ${CMAKE_MATCH_1})\nendif()', "12"),
        (
            "set(l a b)\nif(c IN_LIST l)\nset(x 1)\nelseif(b IN_LIST l)\nset(x 2)\nelse()\nendif()",
            "2",
        ),
        ("find_package(CUDAToolkit)\nset(x ${CUDAToolkit_VERSION_MAJOR})", "13"),
        ("set(x $<AND:$<CUDA_COMPILER_ID:NVIDIA>,$<NOT:$<PLATFORM_ID:Windows>>>)", "1"),
    ],
)
def test_values(tmp_path, text, expected):
    whole = f'{START}{text}\nadd_compile_definitions("X=${{x}}")\n{TARGET}'
    assert flags(tmp_path, whole) == f"-DX={expected}"


@pytest.mark.parametrize(
    "text",
    [
        "execute_process(COMMAND touch ran OUTPUT_VARIABLE x)\nadd_compile_options(-DX=${x})",
        'execute_process(COMMAND a OUTPUT_VARIABLE x)\nstring(LENGTH "${x}" x)\n'
        "add_definitions(-D${x})",
        "find_package(Other)\ninclude_directories(${OTHER_ROOT}/../include)",
        'set(CMAKE_CUDA_FLAGS "-gencode arch=compute_$ENV{SM},code=sm_$ENV{SM}")',
        "add_compile_options(-arch=sm_${NOT_GIVEN} -DX=$<TARGET_FILE:t>)",
        "set(CMAKE_CUDA_ARCHITECTURES native)",
        # CMake has given it a value by now.
        "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\nset(CMAKE_CUDA_ARCHITECTURES 80)\nendif()",
    ],
)
def test_what_rests_on_an_unknown_value_is_left_out(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    assert flags(tmp_path, f"{START}{text}\nadd_compile_options(-G)\n{TARGET}") == "-G"
    assert os.listdir(tmp_path) == ["CMakeLists.txt"]


@pytest.mark.parametrize(
    "text",
    [
        "if(GPU)\nadd_subdirectory(gpu)\nendif()\nif(GPU)\nendif()",
        "function(backend name)\nif(WITH_${name})\nadd_subdirectory(${name})\nendif()\n"
        "endfunction()\nbackend(gpu)",
        "helper_of_another_project(gpu)",
    ],
)
def test_the_folders_on_the_way_are_entered(tmp_path, text):
    inner = "enable_language(CUDA)\nif(NOT Other_FOUND)\nreturn()\nendif()\n" + TARGET
    files = {"CMakeLists.txt": f"project(p)\nadd_definitions(-DA)\n{text}"}
    assert guessed(tmp_path, files | {"gpu/CMakeLists.txt": inner}, "gpu/k.cu").names_the_file
    assert flags(tmp_path, files, "gpu/k.cu") == "-DA"


@pytest.mark.parametrize(
    ("setting", "condition"),
    [
        ('option(P_WITH_CUDA "" OFF)', "P_WITH_CUDA"),
        ('option(GPU "" OFF)', "GPU"),
        (
            'set(B cpu CACHE STRING "")\nset_property(CACHE B PROPERTY STRINGS cpu cuda)',
            "B STREQUAL cuda",
        ),
    ],
)
def test_cuda_is_wanted_and_other_options_keep_their_defaults(tmp_path, setting, condition):
    text = f"""project(p)\n{setting}\noption(P_NO_CUDA "" OFF)
        if(USE_HIP)\nset(sources k.cu)\nadd_definitions(-DHIP)\nendif()
        if({condition})\nenable_language(CUDA)\nset(sources k.cu)\nendif()
        if(P_NO_CUDA OR SLOW)
        set_source_files_properties(k.cu PROPERTIES COMPILE_FLAGS -G)\nendif()
        add_library(t ${{sources}})
        if({condition})\ntarget_compile_definitions(t PRIVATE GPU)\nendif()"""
    assert flags(tmp_path, text) == "-DGPU"


def test_find_cuda(tmp_path):
    text = """project(p)\nfind_package(CUDA)\nadd_compile_options(-Wall)
        set(CUDA_NVCC_FLAGS "${CUDA_NVCC_FLAGS} -arch sm_80" --use_fast_math)
        cuda_include_directories(inc)\ncuda_add_library(t k.cu OPTIONS -DA DEBUG -G)"""
    assert flags(tmp_path, text) == "-I./inc -arch sm_80 --use_fast_math -DA -DNVCC"


@pytest.mark.parametrize(
    ("source", "expected", "is_named"),
    [
        ("b/new.cu", "-DB", False),
        ("b/inner/k.cuh", "-DB", False),
        ("include/k.cuh", "-DA", False),
        ("elsewhere/k.cu", "-DB", True),
    ],
)
def test_a_file_outside_of_its_targets_folder(tmp_path, source, expected, is_named):
    files = {
        "CMakeLists.txt": f"{START}add_subdirectory(a)\nadd_subdirectory(b)",
        "a/CMakeLists.txt": "add_library(a a.cu)\nadd_definitions(-DA)",
        "b/CMakeLists.txt": "add_library(b b.cu ../elsewhere/k.cu)\nadd_definitions(-DB)",
    }
    assert flags(tmp_path, files, source) == expected
    assert guessed(tmp_path, files, source).names_the_file == is_named


def test_a_folder_without_targets_gives_its_own_settings(tmp_path):
    text = f"{START}set(CMAKE_CUDA_STANDARD 20)\ninclude_directories(inc)"
    assert flags(tmp_path, text) == "-I./inc -std=c++20"
    assert not guessed(tmp_path, text).names_the_file


def test_no_guess_without_cuda_or_from_above_the_root(tmp_path):
    assert guessed(tmp_path, "project(p CXX)\nadd_executable(t main.cc)") is None
    save(tmp_path, {"CMakeLists.txt": f"{START}add_executable(t root/k.cu)"})
    assert guess(str(tmp_path / "root/k.cu"), str(tmp_path / "root"), (13, 0)) is None


def test_a_change_to_an_included_file_is_followed(tmp_path):
    save(tmp_path, WHOLE)
    with observing() as observations:
        guessed(tmp_path, {}, SOURCE)
    assert all(each.is_current() for each in observations)
    save(tmp_path, {"cmake/Helpers.cmake": ""})
    assert not all(each.is_current() for each in observations)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tmp_path, encoding):
    expected = guessed(tmp_path, WHOLE, SOURCE)
    files = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in WHOLE.items()}
    assert guessed(tmp_path, files, SOURCE) == expected


@pytest.mark.parametrize(
    "text",
    [
        "function(f)\nf()\nf()\nendfunction()\nf()",
        "include(CMakeLists.txt)\ninclude(CMakeLists.txt)\nadd_subdirectory(.)",
        "while(1)\nwhile(1)\nwhile(1)\nendwhile()\nendwhile()\nendwhile()",
        "set(x a)\nforeach(i RANGE 99999999999)\nset(x ${x}${x} ${x})\nendforeach()",
        f'if({"a" * 60} MATCHES "(a+)+b")\nendif()',
        f'string(REGEX MATCH "{".*" * 20}b" x {"a" * 99})',
        "if(1)\n" * 5000,
        f"if({'(' * 5000}1{')' * 5000})\nendif()\nset(x {'${' * 5000})",
        f"target_link_libraries(t t {'$<' * 5000})",
        "target_compile_options(t PRIVATE" + " $<TARGET_PROPERTY:COMPILE_OPTIONS>" * 200 + ")",
        "file(GLOB_RECURSE x /* */*/*/*/*.cu *.cu)",
    ],
    ids=lambda text: text[:24],
)
def test_runaway_projects_end(tmp_path, text, monkeypatch):
    monkeypatch.setattr(state, "_MOST_STEPS", 5000)
    for name in "abc":
        (tmp_path / name).symlink_to(tmp_path)
    found = guessed(tmp_path, f"{START}{TARGET}{text}")
    assert found is None or found.names_the_file


@pytest.mark.parametrize("seed", range(5))
def test_damaged_files(tmp_path, seed):
    rng = random.Random(seed)
    inserts = [*'()"#;\\\0\n[> ', "", "${", "$<", "[[", "endif()", "else()", "-1", "PROPERTIES"]
    for _ in range(40):
        name = rng.choice([each for each in WHOLE if not each.endswith(".cu")])
        text = WHOLE[name]
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(inserts) + text[at + rng.choice([0, 1, 12]) :]
        found = guessed(tmp_path, WHOLE | {name: text}, SOURCE)
        assert found is None or not {"\0", "\uffff"} & set("".join(found.words)), text
