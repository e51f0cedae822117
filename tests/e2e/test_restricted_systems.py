"""Systems on which /proc, the scheduler's files or cgroups are not as usual."""

import json

import pytest

pytestmark = pytest.mark.no_sanitizer("these run little code of their own")

AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


@pytest.fixture
def unshared(spawn, perftop):
    """Runs a script in new namespaces, with perftop as $0."""
    def run(flags, script, status=0):
        if spawn.run("unshare", "--mount", *flags, "true", status=None).returncode:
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


@pytest.mark.root
def test_without_schedstat_queued_and_blocked_time_are_unavailable(unshared, workdir):
    # These zeros are what a kernel prints that keeps no statistics.
    (workdir / "zeros").write_text("0 0 0\n")
    script = """sleep 60 & for id in $$ $!; do mount --bind zeros /proc/$id/task/$id/schedstat; done
                exec "$0" --summary --format json -d 0.1 -n 3 -p $!"""
    summary = json.loads(unshared(["--pid", "--fork", "--mount-proc"], script).stdout)
    assert any("no schedstat" in notice for notice in summary["notices"])
    (thread,) = summary["threads"]
    assert (thread.get("runqueue_ns"), thread.get("off_cpu_ns")) == (None, None)


def test_cgroups_are_found_where_systemd_puts_them(lab):
    split = lab.workload("split")
    measure = "perftop --format json --summary --duration 0.5 -s cpu-clock -F 199 -G"
    result = lab.run(f"""
        cd /sys/fs/cgroup
        mkdir -p system.slice/system-db.slice/db@main.service a.slice/web.service b/web.service
        cd /job
        sh -c 'echo $$ >/sys/fs/cgroup/system.slice/system-db.slice/db@main.service/cgroup.procs
               exec {split} 0' &
        {measure} db@main.service; {measure} db@main; {measure} web; {measure} absent
        kill $!; wait

        mkdir /tmp/perf /tmp/systemd; mount -t cgroup -o none,name=systemd none /tmp/systemd
        mkdir -p /tmp/systemd/system.slice/old.service
        cd /sys/fs/cgroup; rmdir system.slice/*/*.service system.slice/*.slice system.slice
        rmdir a.slice/*.service a.slice b/*.service b
        mount -t cgroup -o perf_event none /tmp/perf; {measure} old.service; true""", shift="off")
    assert [summary["symbols"][0]["module"].rsplit("/")[-1] for summary in result.summaries] \
        == ["split", "split"]
    assert "'web' names more than one cgroup" in result.stdout
    assert "cannot open cgroup 'absent'" in result.stdout
    assert "-p $(paste -sd, '/tmp/systemd/system.slice/old.service/cgroup.procs')" in result.stdout
