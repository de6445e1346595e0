/* Detection, on made-up systems: their files, and scripts that stand in for their programs. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "api/app.h"
#include "api/machine/describe.h"
#include "api/scenario.h"
#include "unit.h"

#define CPU(name, threads, kib)                                                                              \
    "proc/cpuinfo", "model name\t: " name "\n", "proc/self/status", "Cpus_allowed_list:\t" threads "\n",     \
        "proc/meminfo", "MemTotal:  " #kib " kB\n"
#define DESKTOP CPU("AMD Ryzen 7 7700 8-Core Processor", "0-7", 65536000)
#define SLOT(n, kind, speed)                                                                                 \
    "E:MEMORY_DEVICE_" #n "_SIZE=17179869184\nE:MEMORY_DEVICE_" #n "_TYPE=" kind "\nE:MEMORY_DEVICE_" #n     \
    "_SPEED_MTS=4800\nE:MEMORY_DEVICE_" #n "_CONFIGURED_SPEED_MTS=" #speed "\n"
#define MODULES "run/udev/data/+dmi:id"
#define PCI(address) "sys/bus/pci/devices/0000:" address "/"
#define DISPLAY(address, vendor, device)                                                                     \
    PCI(address)                                                                                             \
    "class", "0x030000\n", PCI(address) "vendor", #vendor "\n", PCI(address) "device", #device "\n"
#define PRINTS(program, text) "bin/" program, "#!/bin/sh\nprintf '" text "'\n"
#define DETECT(...) detect((const char *[]){__VA_ARGS__, NULL})

static cJSON *machine;
static pt_warnings warnings;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void write_files(const char *root, const char *const *files) {
    for (char path[256]; *files; files += 2) {
        snprintf(path, sizeof path, "%s/%s", root, files[0]);
        for (char *slash = strchr(path, '/'); slash; *slash = '/', slash = strchr(slash + 1, '/')) {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *file = fopen(path, "w");
        assert_true(file && fputs(files[1], file) >= 0 && fclose(file) == 0 && chmod(path, 0700) == 0);
    }
}

static void assert_is_a_scenario(pt_app *app) {
    pt_error error;
    cJSON *fields = cJSON_Duplicate(pt_json_get(machine, "scenario"), true);
    cJSON_AddStringToObject(fields, "model", "qwen3-8b");
    pt_scenario *scenario = pt_scenario_read(app, fields, PT_FOR_ESTIMATE, (pt_binding){0}, &error);
    if (!scenario) fail_msg("%s", error.text);
    pt_scenario_free(scenario);
    cJSON_Delete(fields);
}

/* Takes paths and their contents, and fills `machine` and `warnings`. */
static void detect(const char *const *files) {
    char root[] = "machine-XXXXXX", programs[32];
    assert_non_null(mkdtemp(root));
    write_files(root, files);
    snprintf(programs, sizeof programs, "%s/bin", root);
    setenv("PATH", programs, 1);
    pt_inventory inventory;
    pt_inventory_take(root, &inventory);

    pt_error error;
    pt_app app = {.data_dir = root};
    assert_true(pt_app_open(&app, PT_APP_READS, &error));
    cJSON_Delete(machine);
    warnings.count = 0;
    machine = pt_describe_machine(&app, &inventory, &warnings, &error);
    assert_non_null(machine);
    assert_is_a_scenario(&app);
    pt_app_close(&app);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* The member at a path such as "scenario.host", as JSON with single quotes; "" if there is none. */
static const char *at(const char *path) {
    static char text[1024];
    const cJSON *value = machine;
    snprintf(text, sizeof text, "%s", path);
    for (char *rest = text; rest;) value = pt_json_get(value, strsep(&rest, "."));
    if (!value || !cJSON_PrintPreallocated((cJSON *)value, text, sizeof text, false)) return "";
    for (char *quote; (quote = strchr(text, '"'));) *quote = '\'';
    return text;
}

static bool warns(const char *words) {
    for (int i = 0; i < warnings.count; i++)
        if (strstr(warnings.text[i], words)) return true;
    return false;
}

TEST(a_desktop_matches_built_in_profiles) {
    DETECT(DESKTOP, PRINTS("nvidia-smi", "NVIDIA GeForce RTX 4090, 24564\\n"), MODULES,
           SLOT(0, "DDR5", 6000) SLOT(1, "DDR5", 6000) SLOT(2, "DDR5", 6000) SLOT(3, "DDR5", 6000));
    assert_string_equal(at("scenario"),
                        "{'hardware':'rtx-4090','host':'desktop-ddr5-6000','host_memory_gib':62.5}");
    assert_string_equal(at("gpus"),
                        "[{'name':'NVIDIA GeForce RTX 4090','memory_gib':24,'hardware':'rtx-4090'}]");
    assert_true(warns("seems to be DDR5-6000 in 2 channels"));
}

TEST(bandwidth_follows_the_modules) {
    DETECT(DESKTOP, MODULES, "E:MEMORY_DEVICE_0_PRESENT=0\n" SLOT(1, "DDR4", 3200));
    assert_string_equal(at("scenario.host.bandwidth_gb_s"), "25.6");
    DETECT(CPU("AMD EPYC 7302P 16-Core Processor", "0-15", 65536000), MODULES,
           SLOT(0, "DDR4", 3200) SLOT(2, "DDR4", 3200) SLOT(4, "DDR4", 3200) SLOT(6, "DDR4", 3200));
    assert_string_equal(at("scenario.host.bandwidth_gb_s"), "102.4");
    DETECT(DESKTOP, MODULES, SLOT(0, "LPDDR5", 6400));
    assert_string_equal(at("scenario.host.bandwidth_gb_s"), "102.4");
    DETECT(DESKTOP, MODULES, SLOT(0, "RAM", 0));
    assert_string_equal(at("scenario.hardware"), "'none'");
    assert_true(warns("It is assumed to be DDR4-3200") && warns("pertoken bench --probe"));
}

TEST(only_what_the_process_may_use_counts) {
#define SIBLINGS(n) "sys/devices/system/cpu/cpu" #n "/topology/thread_siblings_list"
    DETECT(CPU("Any", "0-1,4", 65536000), SIBLINGS(0), "0,4\n", SIBLINGS(1), "1,5\n", SIBLINGS(4), "0,4\n");
    assert_string_equal(at("scenario.host.cores"), "2");
    DETECT(DESKTOP, "proc/self/cgroup", "0::/\n", "sys/fs/cgroup/memory.max", "8589934592\n",
           "sys/fs/cgroup/cpu.max", "300000 100000\n");
    assert_string_equal(at("cores"), "3");
    assert_string_equal(at("scenario.host_memory_gib"), "8");
}

TEST(the_largest_card_leads) {
    DETECT(DESKTOP, PRINTS("nvidia-smi", "NVIDIA GeForce RTX 3060, 12288\\nNVIDIA GeForce RTX 3090, 24576\\n"
                                         "NVIDIA GeForce GT 710, 2048\\nNVIDIA GeForce RTX 3090, 24576\\n"));
    assert_string_equal(at("scenario.hardware"), "'rtx-3090'");
    assert_string_equal(at("scenario.pipeline_parallel"), "2");
    assert_string_equal(at("scenario.other_gpus"), "['rtx-3060']");
    assert_true(warns("No profile matches the NVIDIA GeForce GT 710"));
    DETECT(DESKTOP, PRINTS("nvidia-smi", "NVIDIA L4, 23034\\nNVIDIA A40, 46068\\nTesla T4, 15360\\n"
                                         "NVIDIA A30, 24576\\nNVIDIA RTX A4000, 16376\\n"));
    assert_string_equal(at("scenario.other_gpus"), "['a30','l4','rtx-a4000']");
    assert_true(warns("T4 is left out"));
}

TEST(drivers_names_find_their_profiles) {
    static const char *const cases[][2] = {
        {"NVIDIA H100 80GB HBM3, 81559", "'h100-sxm'"},
        {"NVIDIA H100 PCIe, 81559", "'h100-pcie'"},
        {"NVIDIA H200, 143771", "'h200-sxm'"},
        {"NVIDIA A100-SXM4-40GB, 40960", "'a100-40gb-sxm'"},
        {"NVIDIA A100 80GB PCIe, 81920", "'a100-80gb-pcie'"},
        {"Tesla P100-PCIE-16GB, 16384", "'p100-pcie'"},
        {"NVIDIA RTX 6000 Ada Generation, 49140", "'rtx-6000-ada'"},
        {"NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition, 97887", "'rtx-pro-6000-max-q'"},
        {"NVIDIA GeForce RTX 4060 Ti, 16380", "'rtx-4060-ti-16gb'"},
        {"NVIDIA GeForce RTX 4070 Ti SUPER, 16376", "'rtx-4070-ti-super'"},
        {"NVIDIA GeForce RTX 4090 Laptop GPU, 16376", "'none'"},
        {"NVIDIA H200 NVL, 143771", "'none'"},
        {"No devices were found", "'none'"},
    };
    for (size_t i = 0; i < PT_COUNT(cases); i++) {
        char script[160];
        snprintf(script, sizeof script, "#!/bin/sh\necho '%s'\n", cases[i][0]);
        DETECT(DESKTOP, "bin/nvidia-smi", script);
        assert_string_equal(at("scenario.hardware"), cases[i][1]);
    }
}

TEST(a_variant_keeps_its_own_memory) {
    DETECT(DESKTOP, PRINTS("nvidia-smi", "NVIDIA GeForce RTX 4060 Ti, 8188\\n"));
    assert_string_equal(at("scenario.hardware.memory_gib"), "8");
    assert_true(warns("has 8 GiB, not the 16 of rtx-4060-ti-16gb"));
}

TEST(the_kernel_names_a_card_when_its_program_fails) {
    DETECT(DESKTOP, "bin/nvidia-smi", "#!/bin/sh\necho 'Failed, 1'\nexit 9\n",
           DISPLAY("01:00.0", 0x10de, 0x2504), "proc/driver/nvidia/gpus/0000:01:00.0/information",
           "Model: \t\t NVIDIA GeForce RTX 3060\nIRQ: 1\n");
    assert_string_equal(at("gpus"),
                        "[{'name':'NVIDIA GeForce RTX 3060','memory_gib':null,'hardware':'rtx-3060'}]");
    assert_true(warns("the 12 GiB of rtx-3060 are assumed"));
}

TEST(amd_and_intel_cards_count_and_integrated_graphics_do_not) {
    DETECT(DESKTOP, DISPLAY("00:02.0", 0x8086, 0xa780), DISPLAY("03:00.0", 0x1002, 0x744c),
           PCI("03:00.0") "revision", "0xcc\n", PCI("03:00.0") "mem_info_vram_total", "21458059264\n",
           "usr/share/libdrm/amdgpu.ids",
           "744C,\tC8,\tAMD Radeon RX 7900 XTX\n744C,\tCC,\tAMD Radeon RX 7900 XT\n",
           DISPLAY("07:00.0", 0x8086, 0xe20b), "run/udev/data/+pci:0000:07:00.0",
           "E:ID_MODEL_FROM_DATABASE=Battlemage G21 [Arc B580]\n", DISPLAY("12:00.0", 0x1002, 0x164e),
           PCI("12:00.0") "mem_info_vram_total", "536870912\n");
    assert_string_equal(at("gpus"),
                        "[{'name':'AMD Radeon RX 7900 XT','memory_gib':20,'hardware':'rx-7900-xt'},"
                        "{'name':'Arc B580','memory_gib':null,'hardware':'arc-b580'}]");
}

TEST(a_chip_that_shares_memory_has_the_systems_and_no_host) {
    DETECT(CPU("Apple M3 Max", "0-15", 50331648), PRINTS("ioreg", "{\\n  \"gpu-core-count\" = 40\\n}\\n"));
    assert_string_equal(at("scenario.hardware.id"), "'m3-max-40'");
    assert_string_equal(at("scenario.hardware.memory_gib"), "48");
    assert_string_equal(at("scenario.host"), "");
    assert_int_equal(warnings.count, 0);
    DETECT(CPU("Apple M1", "0-7", 16777216));
    assert_string_equal(at("scenario"), "{'hardware':'m1-7'}");
    assert_true(warns("timed as one with 7 GPU cores"));
    DETECT(CPU("Any", "0-19", 127600000), PRINTS("nvidia-smi", "NVIDIA GB10, [N/A]\\n"));
    assert_string_equal(at("scenario"), "{'hardware':'dgx-spark'}");
    DETECT(CPU("AMD RYZEN AI MAX+ 395 w/ Radeon 8060S", "0-15", 31457280), DISPLAY("c5:00.0", 0x1002, 0x1586),
           PCI("c5:00.0") "mem_info_vram_total", "34359738368\n");
    assert_string_equal(at("scenario.hardware.id"), "'strix-halo'");
    assert_string_equal(at("scenario.hardware.memory_gib"), "62");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_desktop_matches_built_in_profiles),
        cmocka_unit_test(bandwidth_follows_the_modules),
        cmocka_unit_test(only_what_the_process_may_use_counts),
        cmocka_unit_test(the_largest_card_leads),
        cmocka_unit_test(drivers_names_find_their_profiles),
        cmocka_unit_test(a_variant_keeps_its_own_memory),
        cmocka_unit_test(the_kernel_names_a_card_when_its_program_fails),
        cmocka_unit_test(amd_and_intel_cards_count_and_integrated_graphics_do_not),
        cmocka_unit_test(a_chip_that_shares_memory_has_the_systems_and_no_host),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cJSON_Delete(machine);
    return failures;
}
