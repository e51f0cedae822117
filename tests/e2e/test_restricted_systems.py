"""Systems on which /proc, the scheduler's files or cgroups are not as usual."""

import json

import pytest

pytestmark = pytest.mark.no_sanitizer("these run little code of their own")

AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


@pytest.fixture
def unshared(spawn, perftop):
    """Runs a script in new namespaces, with perftop as $0."""
    def run(flags, script, status=0):
        if spawn.run("unshare", *flags, "true", status=None).returncode:
            pytest.skip("namespaces cannot be created here")
        return spawn.run("unshare", *flags, "sh", "-c", script, perftop.path, status=status)

    return run


@pytest.mark.root
def test_a_proc_of_another_pid_namespace_is_refused_and_the_remedy_works(unshared):
    inner = ["--pid", "--fork"]
    assert "another PID namespace" in unshared(inner, '"$0" --summary -- true', 125).stderr
    assert "another PID namespace" in unshared(inner, '"$0" --doctor || true').stdout
    mended = unshared(inner, 'unshare --mount-proc "$0" --summary --format json -- sleep 0.1')
    assert [thread["name"] for thread in json.loads(mended.stdout)["threads"]] == ["sleep"]


@pytest.mark.root
def test_a_missing_proc_is_named(unshared):
    script = 'mount -t tmpfs none /proc; "$0" --summary -- true'
    assert "/proc is not mounted" in unshared(["--mount"], script, 125).stderr


@pytest.mark.root
@pytest.mark.parametrize("level", [1, 2])
def test_hidepid_is_told_from_a_process_that_does_not_exist(unshared, workdir, level):
    workdir.chmod(0o755)
    script = f"""mount -t proc -o hidepid={level} proc /proc; cp "$0" perftop
                 for target in -p1 -t1 -p9999; do {AS_NOBODY} ./perftop --summary $target; done"""
    lines = unshared(["--pid", "--fork", "--mount"], script, 125).stderr.splitlines()
    assert ["hidepid" in line for line in lines] == [True, True, False]
