import subprocess
import sys


def test_rows_left_out_of_a_table_are_told_of_on_stderr(tmp_path):
    labs = "patient_id,time,test,value\na,2024-03-01T08:00Z,lactate,haemolysed\n"
    (tmp_path / "labs.csv").write_text(labs)
    arguments = ["tables", str(tmp_path)]
    done = subprocess.run(
        [sys.executable, "-m", "streams.cli", *arguments], capture_output=True, text=True
    )
    warning, error = done.stderr.splitlines()
    assert warning.startswith(f"warning: {tmp_path / 'labs.csv'}: rows left out because")
    assert error.startswith("error: ")
    assert done.returncode == 2
