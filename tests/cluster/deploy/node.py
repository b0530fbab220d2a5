"""Run Pods' containers as local processes, with their own commands, environment and mounted files.

Only what a node would provide is changed: mount paths become folders, the Pod's IP and the Services' names
become 127.0.0.1, and each port becomes a free one.
"""

import base64
import os
import re

from tests.cluster.processes import PROGRAMS
from tests.servers import free_port

# Where the code is, and which of the CPU's instructions to use. The latter changes the tables' last bits.
THE_MACHINES = ("PYTHONPATH", "NPY_", "NUMBA_CPU_", "OPENBLAS_")


def decoded(secret):
    return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}


class Node:
    def __init__(self, namespace, processes):
        self._namespace = namespace
        self._processes = processes
        self._services = {}

    def start(self, pod, name):
        """The container's process. Its `ports` and `folders` say where its own ones went."""
        containers = [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]
        [container] = [container for container in containers if container["name"] == name]
        folders = {
            mount["mountPath"]: self._volume(pod, mount["name"]) for mount in container["volumeMounts"]
        }
        ports = {port["name"]: free_port() for port in container.get("ports", [])}
        for service in self._namespace.get("services"):
            if service["spec"]["selector"].items() <= pod["metadata"]["labels"].items():
                for port in service["spec"]["ports"]:
                    address = f"{service['metadata']['name']}:{port['port']}"
                    self._services[address] = f"127.0.0.1:{ports[port['targetPort']]}"
        moves = folders | self._services
        moves |= {port["containerPort"]: ports[port["name"]] for port in container.get("ports", [])}
        moves = {str(before): str(after) for before, after in moves.items()}
        movable = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, moves))})(?!\w)")
        environment = {"PATH": f"{PROGRAMS}{os.pathsep}{os.defpath}"}
        environment |= {name: value for name, value in os.environ.items() if name.startswith(THE_MACHINES)}

        def local(text):
            moved = movable.sub(lambda found: moves[found[0]], text)
            return re.sub(
                r"\$\$|\$\((\w+)\)", lambda found: environment[found[1]] if found[1] else "$", moved
            )

        for source in container.get("envFrom", []):
            environment |= decoded(self._namespace.get("secret", source["secretRef"]["name"]))
        fields = {"status.podIP": "127.0.0.1", "metadata.name": pod["metadata"]["name"]}
        for variable in container["env"]:
            field = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
            environment[variable["name"]] = fields[field] if field else local(variable["value"])
        command = [local(word) for word in container["command"]]
        assert all("://127.0.0.1:" in word for word in [*command, *environment.values()] if "tls://" in word)
        process = self._processes.start(*command, environment=environment, TMPDIR=folders["/tmp"])
        process.ports, process.folders = ports, folders
        return process

    def _volume(self, pod, name):
        [volume] = [volume for volume in pod["spec"]["volumes"] if volume["name"] == name]
        folder = self._processes.folder / pod["metadata"]["name"] / name
        folder.mkdir(parents=True, exist_ok=True)
        files = {}
        if source := volume.get("secret"):
            files = decoded(self._namespace.get("secret", source["secretName"]))
        if source := volume.get("configMap"):
            data = self._namespace.get("configmap", source["name"])["data"]
            files = {item["path"]: data[item["key"]] for item in source["items"]}
        for path, text in files.items():
            (folder / path).write_text(text)
        return folder
