import pytest

from tests.builders import model_config


@pytest.fixture
def csv_model(tmp_path):
    """A model over CSV text, given as lines. Columns are named as the keys that refer to them."""

    def build(predictions, outcomes=None, **settings):
        sources = {}
        for key, lines in (("predictions", predictions), ("outcomes", outcomes)):
            if lines is None:
                continue
            (tmp_path / f"{key}.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
            header = lines[0].split(",")
            keys = {"id", "time", "score", "predicted", "label", "label_time", "weight", "version"}
            sources[key] = {"path": f"{key}.csv"} | {name: name for name in header if name in keys}
            if scores := {name[2:]: name for name in header if name.startswith("p_")}:
                sources[key]["scores"] = scores
                settings.setdefault("threshold", None)
        if outcomes or "label_time" in predictions[0]:
            settings.setdefault("labels_complete_after", "1d")
        return model_config(tmp_path, **sources, **settings)

    return build
