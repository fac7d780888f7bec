"""Runs a module's own send or receive function, without importing the module, its package or torch.

The request is JSON in argv[1]. Fd 3 is the socket, the fds to send follow it, and the answer is JSON on stdout.
"""

import ast
import builtins
import inspect
import json
import os
import signal
import socket
import sys

SOCKET_FD = 3
PR_SET_PDEATHSIG = 1
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
GPU_STACK = {"torch", "cuda", "triton", "pynvml", "sgl_kernel"}

request = json.loads(sys.argv[1])
mocked = set()


class WithoutAnnotations(ast.NodeTransformer):
    """Annotations name torch's types, and do nothing but declare a class's fields."""

    def visit_arg(self, node):
        node.annotation = None
        return node

    def visit_FunctionDef(self, node):
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node):
        node.annotation = ast.Name(id="object", ctx=ast.Load())
        return node


def bound_by(node):
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.split(".")[0]}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    return set().union(*map(bound_by, ast.iter_child_nodes(node)))


def used_by(node):
    if isinstance(node, ast.Name):
        return {node.id}
    names = set().union(*map(used_by, ast.iter_child_nodes(node)))
    if isinstance(node, ast.FunctionDef):
        inner = list(ast.walk(node))
        declared_global = {name for one in inner if isinstance(one, ast.Global) for name in one.names}
        local = set().union(*map(bound_by, node.body)) | {one.arg for one in inner if isinstance(one, ast.arg)}
        names -= local - declared_global
    return names


class Part:
    """A module of sglang, of which a name is loaded only when it is asked for."""

    def __init__(self, stem):
        self.__stem = stem

    def __getattr__(self, name):
        source = next(filter(os.path.isfile, [self.__stem + ".py", os.path.join(self.__stem, "__init__.py")]), None)
        inner = os.path.join(self.__stem, name)
        is_module = os.path.isdir(inner) or os.path.isfile(inner + ".py")
        found = {name: Part(inner)} if is_module else load(source, [name]) if source else {}
        if name not in found:
            raise AttributeError(name)
        return found[name]


def import_lightly(name, scope=None, _locals=None, fromlist=(), level=0):
    top, *parts = name.split(".")
    if level:
        return Part(os.path.normpath(os.path.join(scope["__file__"], *[".."] * level, top, *parts)))
    if top == "sglang":
        return Part(os.path.join(request["location"], *(parts if fromlist else [])))
    if top in GPU_STACK:
        from unittest.mock import MagicMock

        mocked.add(top)
        return MagicMock()
    return __import__(name, scope, None, fromlist)


def load(path, wanted):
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

    scope = {"__name__": "tested", "__file__": path, "__builtins__": {**vars(builtins), "__import__": import_lightly}}
    unbound = needed.difference(vars(builtins), scope, *map(bound_by, chosen))
    for star in [one for one in tree.body if isinstance(one, ast.ImportFrom) and one.names[0].name == "*"]:
        module = import_lightly(star.module or "", scope, None, ["*"], star.level) if unbound else None
        scope.update({name: getattr(module, name) for name in unbound if hasattr(module, name)})
    for statement in chosen:
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            statement.names = [alias for alias in statement.names if bound_by(alias) & needed]
        exec(compile(ast.Module(body=[statement], type_ignores=[]), path, "exec"), scope)
    return scope


def calls_to_send(signature, channel):
    """By name where the names are sglang's, so that a build may reorder them. One that takes `fds` gets them all."""
    fds = [SOCKET_FD + 1 + index for index in range(request["count"])]
    takes_all = "fds" in signature.parameters
    for index, fd in enumerate([fds] if takes_all else fds):
        named = {"fds" if takes_all else "fd": fd, "src_rank": request["rank"], "base_idx": index}
        if named.keys() <= signature.parameters.keys():
            yield signature.bind(channel, **named)
        else:
            yield signature.bind(channel, *named.values())


def prepare(function, channel):
    """Raises if the function cannot be called as sglang's is."""
    signature = inspect.signature(function)
    if request["direction"] == "receive":
        signature.bind(channel)
        return lambda: receive(function, channel)
    calls = list(calls_to_send(signature, channel))
    return lambda: send(function, calls)


def send(function, calls):
    for call in calls:
        function(*call.args, **call.kwargs)
    return []


def receive(function, channel):
    received = []
    while len(received) <= request["count"]:
        packet = function(channel)
        if packet is None:
            break
        rank, index, fd = packet
        for one in fd if isinstance(fd, (list, tuple)) else [fd]:
            received.append([str(rank), str(index), str(os.fstat(one).st_ino)])
    return received


def describe(error):
    return "{}: {}".format(type(error).__name__, error)


def attempt():
    channel = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, fileno=SOCKET_FD)
    channel.setblocking(True)
    try:
        scope = load(request["path"], request["names"])
        function = next(filter(None, map(scope.get, request["names"])), None)
        if function is None:
            return {"untestable": "the module defines no " + " or ".join(request["names"])}
        run = prepare(function, channel)
    except Exception as error:
        return {"untestable": describe(error)}

    try:
        return {"received": run()}
    except ImportError as error:
        return {"untestable": describe(error)}
    except (Exception, SystemExit) as error:
        return {"raised": describe(error)}


def end_with_parent(seconds):
    signal.alarm(seconds)
    try:
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
    except (ImportError, OSError):
        pass  # A Python without ctypes still has the alarm.


def main():
    end_with_parent(request["alarmSeconds"])
    sys.path.extend(request["sites"])
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the code under test prints must not garble the answer.
    with answer:
        json.dump({**attempt(), "mocked": sorted(mocked)}, answer)


main()
