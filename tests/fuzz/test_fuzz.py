from tests.fuzz.cases import run_case


def test_damaged_configs_and_files_give_results_or_a_message():
    accepted = [run_case(seed) for seed in range(60)]
    assert 5 < sum(accepted) < 55
