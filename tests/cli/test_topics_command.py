def test_an_endless_retention_is_refused_without_a_traceback(embedded):
    assert "36500" in embedded.run("topics", "--retention-days", "inf", status=2).stderr
