import itertools
from types import SimpleNamespace

import pytest
from ignite.engine import Engine

from ussl_monai.engines import Progress, progress


@pytest.mark.parametrize(
    ("step_s", "expected"), [(1, []), (360, ["This run will take about 2.0 hours. Use fast."])]
)
def test_a_long_run_says_so_once_and_the_bar_spans_all_epochs(monkeypatch, capsys, step_s, expected):
    clock, said = itertools.count(0, step_s), []
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(progress.logger, "warning", lambda text, *values: said.append(text % values))
    engine = Engine(lambda engine, batch: None)
    Progress("Training", advice="Use fast.").attach(engine)
    engine.run(range(5), max_epochs=4)
    assert said == expected
    assert "20/20 [00:00<00:00" in capsys.readouterr().err
