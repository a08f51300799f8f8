/* The cores and memory that containers and Slurm leave to a process. */
#include "base/system/cgroup.h"
#include "base/system/host.h"
#include "base/system/kernel_table.h"
#include "tests/support/testing.h"

static void version_2_gives_the_least_limit_above_a_group(void **state)
{
    write_text(scratch("v2/proc/self/cgroup"), "0::/pods/pod:7/box\n");
    assert_int_equal(cgroup_cores(scratch("v2")), INT64_MAX);
    write_text(scratch("v2/sys/fs/cgroup/pods/pod:7/box/cpu.max"), "max 100000\n");
    write_text(scratch("v2/sys/fs/cgroup/pods/pod:7/box/memory.max"), "max\n");
    write_text(scratch("v2/sys/fs/cgroup/pods/pod:7/cpu.max"), "125000 50000\n");
    write_text(scratch("v2/sys/fs/cgroup/pods/cpu.max"), "800000 100000\n");
    write_text(scratch("v2/sys/fs/cgroup/pods/memory.max"), "8589934592\n");
    assert_int_equal(cgroup_cores(scratch("v2")), 3);
    assert_int_equal(cgroup_bytes(scratch("v2")), 8589934592);
}

static void version_1_is_read_where_a_container_sees_its_group_at_the_top(void **state)
{
    write_text(scratch("v1/proc/self/cgroup"),
               "10:cpuset:/other\n4:memory:/docker/1\n2:cpuacct,cpu:/docker/1\n0::/\n");
    write_text(scratch("v1/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us"), "1000\n");
    write_text(scratch("v1/sys/fs/cgroup/cpu/other/cpu.cfs_period_us"), "100000\n");
    write_text(scratch("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us"), "-1\n");
    write_text(scratch("v1/sys/fs/cgroup/cpu/cpu.cfs_period_us"), "100000\n");
    assert_int_equal(cgroup_cores(scratch("v1")), INT64_MAX);
    write_text(scratch("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us"), "200000\n");
    write_text(scratch("v1/sys/fs/cgroup/memory/memory.limit_in_bytes"), "1048576\n");
    assert_int_equal(cgroup_cores(scratch("v1")), 2);
    assert_int_equal(cgroup_bytes(scratch("v1")), 1048576);
}

static void slurm_grants_memory_by_node_cpu_or_gpu(void **state)
{
    clearenv();
    setenv("SLURM_MEM_PER_CPU", "30", 1);
    assert_int_equal(host_megabytes(), 30);
    setenv("SLURM_CPUS_PER_TASK", "1", 1);
    assert_int_equal(host_cores(), 1);
    setenv("SLURM_CPUS_ON_NODE", "3", 1);
    assert_int_equal(host_megabytes(), 90);
    setenv("SLURM_MEM_PER_GPU", "20", 1);
    setenv("SLURM_GPUS_ON_NODE", "2", 1);
    assert_int_equal(host_megabytes(), 40);
    setenv("SLURM_MEM_PER_NODE", "50", 1);
    assert_int_equal(host_megabytes(), 50);
}

static void available_memory_includes_the_page_cache(void **state)
{
    const char *table =
        write_text(scratch("meminfo"), "MemTotal:  7620000 kB\nMemFree:    90000 kB\n"
                                       "MemAvailable:   6100000 kB\nCached: 6 kB\n");
    assert_int_equal(kernel_table_number(table, "MemAvailable:"), 6100000);
    require(kernel_table_number("/proc/meminfo", "MemAvailable:") > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_gives_the_least_limit_above_a_group),
        cmocka_unit_test(version_1_is_read_where_a_container_sees_its_group_at_the_top),
        cmocka_unit_test(available_memory_includes_the_page_cache),
        cmocka_unit_test(slurm_grants_memory_by_node_cpu_or_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
