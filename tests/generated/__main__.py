"""`python -m tests.generated` writes the generated files."""

from tests.generated import generated_files

for path, text in generated_files().items():
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
