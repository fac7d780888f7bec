"""Runs a module's own send or receive function, without importing the module, its package or torch.

The request is JSON in argv[1]. Fd 3 is the socket, the fds to send follow it, and the answer is JSON on stdout.
"""

import ast
import inspect
import json
import os
import signal
import socket
import sys

SOCKET_FD = 3
PR_SET_PDEATHSIG = 1
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class WithoutAnnotations(ast.NodeTransformer):
    """Annotations name torch's types, and do nothing."""

    def visit_arg(self, node):
        node.annotation = None
        return node

    def visit_FunctionDef(self, node):
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node):
        plain = ast.Assign(targets=[node.target], value=node.value) if node.value else ast.Pass()
        return ast.copy_location(plain, node)


def bound_by(node):
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.split(".")[0]}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    return set().union(*map(bound_by, ast.iter_child_nodes(node)))


def used_by(statement):
    names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    if isinstance(statement, ast.FunctionDef):
        inner = list(ast.walk(statement))
        declared_global = {name for node in inner if isinstance(node, ast.Global) for name in node.names}
        local = set().union(*map(bound_by, statement.body)) | {node.arg for node in inner if isinstance(node, ast.arg)}
        names -= local - declared_global
    return names


def source_in_package(statement, path, location):
    """The file behind `from sglang.x import ...` or `from .x import ...`."""
    parts = statement.module.split(".") if statement.module else []
    if statement.level:
        stem = os.path.join(os.path.dirname(path), *[".."] * (statement.level - 1), *parts)
    elif parts[0] == "sglang":
        stem = os.path.join(location, *parts[1:])
    else:
        return None
    return next(filter(os.path.isfile, [stem + ".py", os.path.join(stem, "__init__.py")]), None)


def load(path, location, wanted):
    """Runs only the top-level statements that the wanted names depend on, and returns what they define."""
    with open(path, "rb") as file:
        tree = ast.fix_missing_locations(WithoutAnnotations().visit(ast.parse(file.read(), path)))
    needed = set(wanted)
    while True:
        chosen = [statement for statement in tree.body if bound_by(statement) & needed]
        more = set().union(*map(used_by, chosen)) - needed
        if not more:
            break
        needed |= more

    namespace = {"__name__": "module_under_test", "__file__": path}
    for statement in chosen:
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            statement.names = [alias for alias in statement.names if bound_by(alias) & needed]
        source = isinstance(statement, ast.ImportFrom) and source_in_package(statement, path, location)
        if source:
            theirs = load(source, location, [alias.name for alias in statement.names])
            namespace.update({alias.asname or alias.name: theirs[alias.name] for alias in statement.names})
        else:
            exec(compile(ast.Module(body=[statement], type_ignores=[]), path, "exec"), namespace)
    return namespace


def send(function, channel, request):
    for index in range(request["count"]):
        function(channel, SOCKET_FD + 1 + index, request["rank"], index)
    return []


def receive(function, channel, request):
    received = []
    while len(received) <= request["count"]:
        packet = function(channel)
        if packet is None:
            break
        rank, index, fd = packet
        received.append([str(rank), str(index), str(os.fstat(fd).st_ino)])
    return received


def describe(error):
    return "{}: {}".format(type(error).__name__, error)


def attempt(request):
    act, arguments = {"send": (send, 4), "receive": (receive, 1)}[request["direction"]]
    try:
        namespace = load(request["path"], request["location"], request["names"])
        function = next(filter(None, map(namespace.get, request["names"])), None)
        if function is None:
            return {"untestable": "the module defines no " + " or ".join(request["names"])}
        inspect.signature(function).bind(*range(arguments))
    except Exception as error:
        return {"untestable": describe(error)}

    channel = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, fileno=SOCKET_FD)
    channel.setblocking(True)
    try:
        return {"received": act(function, channel, request)}
    except ImportError as error:
        return {"untestable": describe(error)}
    except Exception as error:
        return {"raised": describe(error)}


def end_with_parent(seconds):
    signal.alarm(seconds)
    try:
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
    except (ImportError, OSError):
        pass  # A Python without ctypes still has the alarm.


def main():
    request = json.loads(sys.argv[1])
    end_with_parent(request["alarmSeconds"])
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the code under test prints must not garble the answer.
    with answer:
        json.dump(attempt(request), answer)


main()
