from tests.generated import generated_files


def test_the_generated_files_are_current():
    outdated = [path.name for path, text in generated_files().items() if path.read_text(encoding="utf-8") != text]
    assert not outdated, "Run `make generated`."
