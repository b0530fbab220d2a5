"""A real Kubernetes control plane on loopback. It has no node, so Pods stay Pending."""

import json
import os
import secrets
import subprocess
import uuid

from tests.conftest import ROOT
from tests.servers import free_port, program, wait_until

CHART = ROOT / "deploy/chart"


class ControlPlane:
    def __init__(self, processes):
        self.folder = folder = processes.folder
        # Nothing of the developer's own clusters or proxies.
        self._environment = {
            "HOME": str(folder),
            "KUBECONFIG": str(folder / "kubeconfig"),
            "PATH": os.defpath,
        }
        storage, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        port, token = free_port(), secrets.token_hex()
        server = f"https://127.0.0.1:{port}"
        self.run("openssl", "genrsa", "-out", "accounts.key", "2048")
        (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        cluster = {"server": server, "certificate-authority": "certs/apiserver.crt"}
        kubeconfig = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig))

        def start(name, options):
            return processes.start(program(name), *options.split(), environment=self._environment)

        start(
            "etcd",
            f"""--data-dir=etcd --unsafe-no-fsync --listen-client-urls={storage} --listen-peer-urls={peer}
            --advertise-client-urls={storage} --initial-advertise-peer-urls={peer}
            --initial-cluster=default={peer}""",
        )
        api = start(
            "kube-apiserver",
            f"""--etcd-servers={storage} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --endpoint-reconciler-type=none --secure-port={port} --cert-dir=certs --token-auth-file=tokens.csv
            --authorization-mode=RBAC --service-account-key-file=accounts.key
            --service-account-signing-key-file=accounts.key --service-account-issuer={server}
            --service-cluster-ip-range=10.0.0.0/24""",
        )

        def ready():
            assert api.poll() is None, api.output
            # Without the certificate, kubectl may fall back on a default server that is not ours.
            if (folder / "certs/apiserver.crt").exists():
                return self.attempt("kubectl", "get", "--raw=/readyz").returncode == 0
            return False

        wait_until(ready, "the API server")
        start(
            "kube-controller-manager",
            """--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false
            --controllers=cronjob,deployment,job,replicaset,serviceaccount""",
        )

    def attempt(self, name, *arguments, given=""):
        return subprocess.run(
            [program(name), *map(str, arguments)],
            input=given,
            env=self._environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def run(self, name, *arguments, given=""):
        done = self.attempt(name, *arguments, given=given)
        assert done.returncode == 0, done.stderr
        return done.stdout


class Namespace:
    """A new namespace that enforces the `restricted` Pod Security level."""

    def __init__(self, plane):
        self.plane = plane
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        self.kubectl("create", "namespace", self.name)
        self.kubectl("label", "namespace", self.name, "pod-security.kubernetes.io/enforce=restricted")

    def kubectl(self, *arguments):
        return self.plane.run("kubectl", "--namespace", self.name, *arguments)

    def install(self, values, release="electorate"):
        command = ["upgrade", "--install", release, CHART, "--namespace", self.name, "--values=-"]
        return self.plane.run("helm", *command, given=json.dumps(values))

    def get(self, *arguments):
        found = json.loads(self.kubectl("get", *arguments, "--output=json"))
        return found.get("items", found)

    def patch_status(self, kind, name, status):
        patch = json.dumps({"status": status})
        self.kubectl("patch", kind, name, "--subresource=status", "--type=merge", "--patch", patch)

    def pods(self, component, count=1):
        """The component's Pods, oldest first, once there are at least that many."""

        def enough():
            pods = self.get("pods", f"--selector=app.kubernetes.io/component={component}")
            return len(pods) >= count and sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])

        return wait_until(enough, f"{count} {component} Pods")

    def run_job(self, name):
        """The Pod of a Job made from the CronJob."""
        [cronjob] = self.get("cronjobs")
        self.kubectl("create", "job", name, f"--from=cronjob/{cronjob['metadata']['name']}")
        return wait_until(lambda: self.get("pods", f"--selector=job-name={name}"), "the Job's Pod")[0]
