"""The chart against a real API server and controller manager."""

import json
import tomllib
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.cluster.deploy.control_plane import CHART
from tests.conftest import ROOT
from tests.servers import wait_until

MINIMAL = {"output": "s3://elections/results", "job": {"suspend": True}}


def containers(pod):
    return [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]


def test_the_deployments_and_the_schedule_make_restricted_pods(namespace):
    namespace.install({**MINIMAL, "job": {"schedule": "* * * * *", "timeZone": "America/Chicago"}})
    # A missed minute is made up at once, which saves waiting for the next.
    missed = datetime.now(UTC) - timedelta(minutes=2)
    namespace.patch_status("cronjob", "electorate", {"lastScheduleTime": f"{missed:%Y-%m-%dT%H:%M:%SZ}"})

    for pod in [*namespace.pods("scheduler"), *namespace.pods("worker", 2), *namespace.pods("job")]:
        assert pod["spec"]["automountServiceAccountToken"] is False
        for container in containers(pod):
            assert container["securityContext"]["readOnlyRootFilesystem"]
            assert container["resources"]["requests"].keys() == {"cpu", "memory"}
    [cronjob] = namespace.get("cronjobs")
    assert (cronjob["spec"]["concurrencyPolicy"], cronjob["spec"]["timeZone"]) == (
        "Forbid",
        "America/Chicago",
    )
    [service] = namespace.get("services")
    assert service["spec"]["type"] == "ClusterIP"
    assert [port["targetPort"] for port in service["spec"]["ports"]] == ["dask"]

    plain_pod = namespace.plane.attempt("kubectl", "-n", namespace.name, "run", "plain", "--image=plain")
    assert 'violates PodSecurity "restricted' in plain_pod.stderr


def test_only_an_unreachable_cluster_or_a_kill_is_retried(namespace):
    namespace.install(MINIMAL)
    for status in (1, 2, 3, 137):
        pod = namespace.run_job(f"exit-{status}")
        ended = {"name": "fit", "image": "", "imageID": "", "ready": False, "restartCount": 0}
        ended["state"] = {"terminated": {"exitCode": status}}
        namespace.patch_status(
            "pod", pod["metadata"]["name"], {"phase": "Failed", "initContainerStatuses": [ended]}
        )

    def counted():
        jobs = {job["metadata"]["name"]: job["status"] for job in namespace.get("jobs")}
        return all(status.get("failed") for status in jobs.values()) and jobs

    jobs = wait_until(counted, "the Job controller")
    assert {name for name, status in jobs.items() if status.get("conditions")} == {"exit-1", "exit-2"}


def test_the_network_policies_allow_just_dasks_own_traffic(namespace):
    namespace.install(MINIMAL)
    pods = {name: namespace.pods(name)[0] for name in ("scheduler", "worker")} | {
        "job": namespace.run_job("now")
    }
    labels = {name: pod["metadata"]["labels"] for name, pod in pods.items()}
    labels["stranger"] = labels["worker"] | {"app.kubernetes.io/instance": "another-release"}
    policies = [policy["spec"] for policy in namespace.get("networkpolicies")]

    def selects(holder, name):
        return holder["podSelector"]["matchLabels"].items() <= labels[name].items()

    def permits(direction, peers, name, peer, port):
        own = [policy for policy in policies if selects(policy, name) and direction in policy["policyTypes"]]
        return not own or any(
            port in [allowed["port"] for allowed in rule["ports"]]
            and (peers not in rule or any(selects(allowed, peer) for allowed in rule[peers]))
            for policy in own
            for rule in policy.get(direction.lower(), [])
        )

    assert {
        (source, target, port["name"])
        for source in labels
        for target, pod in pods.items()
        for port in containers(pod)[0].get("ports", [{"name": "any", "containerPort": 80}])
        if permits("Egress", "to", source, target, port["containerPort"])
        and permits("Ingress", "from", target, source, port["containerPort"])
    } == {
        ("job", "scheduler", "dask"),
        ("worker", "scheduler", "dask"),
        ("scheduler", "worker", "dask"),
        ("worker", "worker", "dask"),
    }
    assert all(permits("Egress", "to", "worker", "stranger", dns_port) for dns_port in (53, 5353))


def test_the_options_reach_the_pods(namespace):
    digest = "sha256:" + "0" * 64
    values = {
        "output": 's3://elections/a "b": $(HOME)',
        "plan": {"url": "s3://elections/plan.toml"},
        "image": {"repository": "registry.example/electorate", "digest": digest, "pullSecrets": ["pull"]},
        "serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": "role"}},
        "s3": {"endpoint": "https://store.example"},
        "tls": {"existingSecret": "own-tls"},
        "workers": {"autoscaling": {"enabled": True, "maxReplicas": 5}, "nodeSelector": {"pool": "fits"}},
        "job": {
            "suspend": True,
            "keepRuns": 0,
            "args": ["--seed", 20261103],
            "env": [{"name": "AWS_CA_BUNDLE", "value": "/authority/ca.crt"}],
            "volumes": [{"name": "authority", "configMap": {"name": "authority"}}],
            "volumeMounts": [{"name": "authority", "mountPath": "/authority"}],
        },
        "networkPolicy": {"clients": [{"podSelector": {"matchLabels": {"app": "notebook"}}}]},
        "podSecurityContext": None,
    }
    namespace.install(values, release="2026." + "a" * 48)

    job, [worker] = namespace.run_job("now"), namespace.pods("worker")
    [fit] = containers(job)
    assert fit["command"][2:4] == ["s3://elections/plan.toml", '--output=s3://elections/a "b": $$(HOME)']
    assert fit["command"][-2:] == ["--seed", "20261103"]
    assert fit["image"] == containers(worker)[0]["image"] == f"registry.example/electorate@{digest}"
    assert values["job"]["env"][0] in fit["env"]
    variables = {variable["name"]: variable.get("value") for variable in fit["env"]}
    assert (variables["AWS_ENDPOINT_URL_S3"], variables.get("AWS_ENDPOINT_URL")) == (
        "https://store.example",
        None,
    )
    assert variables["ELECTORATE_SCHEDULER_TIMEOUT"] == variables["ELECTORATE_WORKER_TIMEOUT"] == "600"
    assert values["job"]["volumeMounts"][0] in fit["volumeMounts"]
    account = namespace.get("serviceaccount", job["spec"]["serviceAccountName"])
    assert account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"] == "role"
    assert worker["spec"]["serviceAccountName"] == "default"
    assert worker["spec"]["nodeSelector"] == {"pool": "fits"}
    assert "runAsUser" not in worker["spec"]["securityContext"]
    assert namespace.get("secrets", "--field-selector=type=kubernetes.io/tls") == []
    [autoscaler] = namespace.get("horizontalpodautoscalers")
    target = namespace.get("deployment", autoscaler["spec"]["scaleTargetRef"]["name"])
    assert target["spec"]["selector"]["matchLabels"]["app.kubernetes.io/component"] == "worker"


def test_keys_rendered_without_a_cluster_cannot_replace_those_in_use(namespace):
    namespace.install(MINIMAL)
    render = ["template", "electorate", CHART, "--show-only=templates/tls.yaml", "--values=-"]
    secret = namespace.plane.run("helm", *render, given=json.dumps(MINIMAL))
    applied = namespace.plane.attempt("kubectl", "-n", namespace.name, "apply", "--filename=-", given=secret)
    assert "immutable" in applied.stderr


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"output": ""}, "Set output"),
        ({"output": "results"}, "output"),
        ({"worker": {"replicas": 3}}, "worker"),
        ({"workers": {"threads": 0}}, "threads"),
        ({"job": {"schedule": "nightly"}}, "schedule"),
        ({"plan": {"url": "s3://elections/plan.toml", "text": "[polls.a]"}}, "only one of"),
        ({"data": "s3://elections/data"}, "data needs a plan"),
    ],
)
def test_bad_values_are_refused(plane, values, message):
    done = plane.attempt("helm", "template", CHART, "--values=-", given=json.dumps(MINIMAL | values))
    assert done.returncode != 0
    assert message in done.stderr


def test_the_chart_names_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]
