"""Each case runs in a process of its own, since `start_logging` takes over the process."""

import json
import subprocess
import sys

import pytest

SECRET = "MRN-4471902"
PRELUDE = """
import asyncio, logging, sys, threading, warnings
from streams.monitoring.logs import facts, start_logging
start_logging("debug")
secret, log = sys.argv[1], logging.getLogger("library")
def fail(*_):
    raise ValueError(secret)
"""
LEAKS = {
    "argument": "log.debug('got %r', secret)",
    "f-string": "log.debug(f'got a record for {secret}')",
    "object": "log.info({'patient_id': secret})",
    "wrong arguments": "log.info('got %d %d', secret)",
    "extra": "log.info('got one', extra={'data': secret})",
    "unlisted fact": "log.info('got one', extra=facts(patient_id=secret))",
    "exception": "try: fail()\nexcept ValueError: log.exception('failed')",
    "uncaught, with a cause": "try: fail()\nexcept ValueError as e: raise KeyError(secret) from e",
    "thread": "threading.Thread(target=fail, name=secret).start()",
    "finaliser": "type('Held', (), {'__del__': fail})()",
    "warning": "warnings.warn(secret)",
    "asyncio": "async def main(): asyncio.get_running_loop().call_soon(fail, secret)\n"
    "asyncio.run(main())",
    "faust's logger": "from mode.utils.logging import CompositeLogger\n"
    "CompositeLogger(log, lambda _, text, *a, **k: f'[{secret}]: {text}').info('got %r', secret)",
}


def stderr_of(code):
    command = [sys.executable, "-c", PRELUDE + code, SECRET]
    return subprocess.run(command, capture_output=True, text=True).stderr


def lines_of(code):
    return [json.loads(line) for line in stderr_of(code).splitlines()]


@pytest.mark.parametrize("code", LEAKS.values(), ids=LEAKS)
def test_a_line_is_written_without_the_value(code):
    lines = lines_of(code)
    assert lines
    assert SECRET not in str(lines)


def test_a_handler_that_a_library_adds_sees_no_value_either():
    written = stderr_of(
        "logging.basicConfig(force=True, level=0)\n" + LEAKS["exception"] + "\n" + LEAKS["argument"]
    )
    assert written.splitlines() == ["ERROR:library:failed", "DEBUG:library:got %r"]


def test_fixed_text_and_facts_are_kept():
    (line,) = lines_of("log.warning('Recovered state', extra=facts(partition=3, seconds=0.4))")
    expected = {"level": "warning", "message": "Recovered state", "partition": 3, "seconds": 0.4}
    assert expected.items() <= line.items()


def test_a_librarys_own_words_are_kept():
    assert lines_of(LEAKS["f-string"])[0]["message"] == "got a record for "
    assert lines_of(LEAKS["faust's logger"])[0]["message"] == "got %r"


def test_an_error_keeps_its_types_and_places():
    (line,) = lines_of(LEAKS["uncaught, with a cause"])
    assert [error["type"] for error in line["errors"]] == ["KeyError", "ValueError"]
    assert line["errors"][1]["stack"][-1] == "<string>:7"


def test_the_level_holds_even_if_a_library_lowers_the_root_loggers():
    assert lines_of("start_logging('error'); logging.root.setLevel(0); log.info('chatter')") == []
