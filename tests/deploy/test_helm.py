import json
import tomllib

import pytest
import yaml

from tests.servers import run
from tests.servers.programs import CHECKOUT

pytestmark = pytest.mark.servers

CHART = CHECKOUT / "deploy/helm/recallwatch"
CONFIG = "models:\n  '{{ 欺诈 }}':\n    classes: [no, 010, \"a\\\\b\"]  # kept as written\n"


@pytest.fixture
def render(tmp_path):
    def manifests_by_kind(**values):
        (tmp_path / "values.json").write_text(json.dumps(values))
        text = run("helm", "template", "prod", CHART, "--values", tmp_path / "values.json")
        return {manifest["kind"]: manifest for manifest in yaml.safe_load_all(text) if manifest}

    return manifests_by_kind


def pod_of(manifests):
    return manifests["StatefulSet"]["spec"]["template"]


def container_of(manifests):
    (container,) = pod_of(manifests)["spec"]["containers"]
    return container


def mounts_of(manifests):
    return {mount["name"]: mount["mountPath"] for mount in container_of(manifests)["volumeMounts"]}


@pytest.mark.parametrize("flags", [[], ["--set=config=models:,replicas=2,tls.secretName=a,auth.secretName=b"]])
def test_lint_passes(flags):
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART, *flags)


def test_the_image_is_this_release(render):
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    assert container_of(render())["image"] == f"recallwatch:{version}"


def test_without_a_config_the_demo_runs_and_pages_nobody(render):
    manifests = render()
    assert container_of(manifests)["args"] == ["demo", "--listen", "0.0.0.0:21937"]
    assert set(manifests) == {"Service", "ServiceMonitor", "StatefulSet"}
    assert "PrometheusRule" in render(prometheusRule={"enabled": True})


def test_the_operator_is_optional(render):
    manifests = render(config=CONFIG, serviceMonitor={"enabled": False}, prometheusRule={"enabled": False})
    assert set(manifests) == {"ConfigMap", "Service", "StatefulSet"}


def test_the_config_arrives_unchanged_on_the_state_volume(render):
    manifests = render(config=CONFIG)
    mounts = mounts_of(manifests)
    assert manifests["ConfigMap"]["data"] == {"recallwatch.yml": CONFIG}
    assert container_of(manifests)["args"][:2] == ["run", mounts["config"]]
    assert mounts["config"] == f"{mounts['state']}/recallwatch.yml"


def test_a_changed_config_restarts_the_pods(render):
    assert pod_of(render(config=CONFIG))["metadata"] != pod_of(render(config=f"{CONFIG}state: other/\n"))["metadata"]


def test_each_replica_has_its_own_volume(render):
    manifests = render(config=CONFIG, replicas=2, persistence={"size": "9Gi"})
    (claim,) = manifests["StatefulSet"]["spec"]["volumeClaimTemplates"]
    assert manifests["StatefulSet"]["spec"]["replicas"] == 2
    assert (claim["metadata"]["name"], claim["spec"]["resources"]["requests"]["storage"]) == ("state", "9Gi")
    assert manifests["PodDisruptionBudget"]["spec"]["maxUnavailable"] == 1


def test_the_row_store_may_have_a_volume_of_its_own(render):
    manifests = render(config=CONFIG, persistence={"rowStoreSize": "40Gi"})
    claims = manifests["StatefulSet"]["spec"]["volumeClaimTemplates"]
    sizes = {claim["metadata"]["name"]: claim["spec"]["resources"]["requests"]["storage"] for claim in claims}
    assert sizes == {"state": "5Gi", "rows": "40Gi"}
    assert (
        yaml.safe_load(manifests["ConfigMap"]["data"]["recallwatch.yml"])["row_store"] == mounts_of(manifests)["rows"]
    )


def test_the_pod_is_hardened_and_probed(render):
    manifests = render()
    pod, container = pod_of(manifests)["spec"], container_of(manifests)
    assert pod["securityContext"]["runAsNonRoot"]
    assert f"USER {pod['securityContext']['runAsUser']}:" in (CHECKOUT / "deploy/Dockerfile").read_text()
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert mounts_of(manifests)["tmp"] == "/tmp"
    assert container["livenessProbe"]["httpGet"] == {"path": "/-/healthy", "port": "web", "scheme": "HTTP"}
    assert container["readinessProbe"]["httpGet"] == {"path": "/-/ready", "port": "web", "scheme": "HTTP"}


def test_prometheus_finds_the_pods_under_the_job_that_the_rules_expect(render):
    manifests = render(serviceMonitor={"labels": {"release": "monitoring"}})
    monitor, service = manifests["ServiceMonitor"], manifests["Service"]
    (endpoint,) = monitor["spec"]["endpoints"]
    assert monitor["metadata"]["labels"]["release"] == "monitoring"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"] == pod_of(manifests)["metadata"]["labels"]
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert endpoint["relabelings"] == [{"action": "replace", "targetLabel": "job", "replacement": "recallwatch"}]


def test_secrets_and_extra_volumes_reach_the_container(render):
    manifests = render(
        config=CONFIG,
        envFromSecrets=["cases-db"],
        env=[{"name": "AWS_REGION", "value": "eu-west-1"}],
        extraVolumes=[{"name": "logs", "persistentVolumeClaim": {"claimName": "logs"}}],
        extraVolumeMounts=[{"name": "logs", "mountPath": "/logs"}],
    )
    assert container_of(manifests)["envFrom"] == [{"secretRef": {"name": "cases-db"}}]
    assert [variable["name"] for variable in container_of(manifests)["env"]] == ["POD_NAME", "AWS_REGION"]
    assert {volume["name"] for volume in pod_of(manifests)["spec"]["volumes"]} == {"tmp", "config", "logs"}
    assert mounts_of(manifests)["logs"] == "/logs"


def test_tls_and_a_token_reach_the_daemon_the_probes_and_the_scrape(render):
    manifests = render(config=CONFIG.rstrip(), tls={"secretName": "cert"}, auth={"secretName": "scrape"})
    config = yaml.safe_load(manifests["ConfigMap"]["data"]["recallwatch.yml"])
    container = container_of(manifests)
    (endpoint,) = manifests["ServiceMonitor"]["spec"]["endpoints"]
    token = container["env"][-1]
    assert config["tls"]["cert"] == f"{mounts_of(manifests)['tls']}/tls.crt"
    assert config["auth"] == {"bearer_token": f"${{{token['name']}}}"}
    assert token["valueFrom"]["secretKeyRef"] == {"name": "scrape", "key": "token"}
    assert endpoint["authorization"]["credentials"] == {"name": "scrape", "key": "token"}
    assert endpoint["scheme"] == "https"
    assert {container[f"{kind}Probe"]["httpGet"]["scheme"] for kind in ("startup", "liveness", "readiness")} == {
        "HTTPS"
    }


def test_the_bundled_rules_keep_their_templates(render):
    rules = render(config=CONFIG)["PrometheusRule"]["spec"]
    assert rules == yaml.safe_load((CHART / "files/rules.yml").read_text())
    assert "$labels" in json.dumps(rules)


def test_own_rules_replace_the_bundled_ones(render):
    rules = {"groups": [{"name": "own", "rules": [{"alert": "A", "expr": "up", "labels": {"team": "{{ no }}"}}]}]}
    assert render(config=CONFIG, prometheusRule={"rules": yaml.safe_dump(rules)})["PrometheusRule"]["spec"] == rules


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"config": {"models": {}}}, "config must be text"),
        ({"auth": {"secretName": "scrape"}}, "tls and auth need a config"),
        ({"config": CONFIG, "prometheusRule": {"rules": "kind: PrometheusRule"}}, "the rules have no `groups`"),
    ],
)
def test_mistaken_values_are_refused(render, values, message):
    with pytest.raises(AssertionError, match=message):
        render(**values)
