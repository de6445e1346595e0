/* Each maker's GPUs, from wherever its driver names them. None of this loads a driver into our process. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "api/machine/inventory.h"
#include "api/machine/system.h"
#include "base/names.h"

enum { NVIDIA = 0x10de, AMD = 0x1002, INTEL = 0x8086 };
enum { DISPLAY_CLASS = 0x03, ACCELERATOR_CLASS = 0x12 };

/* No card has more, so a larger figure is a mistake. */
static const double MAX_MEMORY_BYTES = 4096 * PT_GIB;

/* The firmware usually sets aside at most this much for integrated graphics. */
static const double INTEGRATED_BYTES = 2 * PT_GIB;

static void add(pt_inventory *inventory, const char *name, double memory_bytes, int cores) {
    if (inventory->gpu_count == PT_MAX_FOUND_GPUS) return;
    pt_found_gpu *gpu = &inventory->gpus[inventory->gpu_count++];
    bool is_credible = memory_bytes >= 1 << 24 && memory_bytes <= MAX_MEMORY_BYTES;
    *gpu = (pt_found_gpu){.memory_bytes = is_credible ? memory_bytes : 0, .cores = cores};
    memcpy(gpu->name, name, strnlen(name, sizeof gpu->name - 1));
}

/* Its lines are like "NVIDIA GeForce RTX 4090, 24564". */
static void ask_nvidia_smi(pt_inventory *inventory) {
    FILE *output = pt_system_output(
        (char *[]){"nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits", NULL});
    for (pt_system_line line; pt_system_next_line(output, &line);) {
        char *comma = strrchr(line.text, ',');
        if (!comma) continue;
        *comma = '\0';
        add(inventory, line.text, strtod(comma + 1, NULL) * (1 << 20), 0);
    }
    if (output) fclose(output);
}

static void add_apple_chip(pt_inventory *inventory) {
    static const char key[] = "\"gpu-core-count\" = ";
    FILE *output = pt_system_output((char *[]){"ioreg", "-r", "-c", "AGXAccelerator", "-d", "1", NULL});
    int cores = 0;
    for (pt_system_line line; !cores && pt_system_next_line(output, &line);) {
        const char *found = strstr(line.text, key);
        if (found) cores = (int)(strtoul(found + strlen(key), NULL, 10) % 1024);
    }
    if (output) fclose(output);
    add(inventory, inventory->cpu, 0, cores);
}

typedef struct {
    const char *root, *folder, *address;
} pci_device;

static long read_id(const pci_device *device, const char *file) {
    pt_system_line line;
    return strtol(pt_system_read(&line, "", "%s/%s", device->folder, file), NULL, 16);
}

/* udev has the list of PCI ids, whose entries are like "Battlemage G21 [Arc B580]". */
static const char *listed_name(const pci_device *device, pt_system_line *line) {
    char *name = pt_system_read(line, "E:ID_MODEL_FROM_DATABASE=", "%s/run/udev/data/+pci:%s", device->root,
                                device->address);
    char *bracket = strchr(name, '[');
    if (bracket) name = bracket + 1;
    name[strcspn(name, "]")] = '\0';
    if (*name) return name;
    snprintf(line->text, sizeof line->text, "PCI device %04lx:%04lx", read_id(device, "vendor"),
             read_id(device, "device"));
    return line->text;
}

/* Cards of one chip share a PCI id, and only libdrm's list tells them apart, by their revisions. */
static const char *amd_name(const pci_device *device, pt_system_line *line) {
    char key[48];
    snprintf(key, sizeof key, "%04lX,\t%02lX,", read_id(device, "device"), read_id(device, "revision"));
    const char *name = pt_system_read(line, key, "%s/usr/share/libdrm/amdgpu.ids", device->root);
    if (!*name) name = pt_system_read(line, "", "%s/product_name", device->folder);
    return *name ? name : listed_name(device, line);
}

static void add_amd(const pci_device *device, pt_inventory *inventory) {
    pt_system_line line;
    double memory_bytes = strtod(pt_system_read(&line, "", "%s/mem_info_vram_total", device->folder), NULL);
    if (!(memory_bytes > 0)) return;           /* amdgpu does not drive it */
    if (read_id(device, "device") == 0x1586) { /* Strix Halo, whose CPU has the name that its profile does */
        add(inventory, inventory->cpu, memory_bytes, 0);
        return;
    }
    const char *name = amd_name(device, &line);
    if (memory_bytes > INTEGRATED_BYTES && !pt_holds_any(name, "graphics"))
        add(inventory, name, memory_bytes, 0);
}

static void add_nvidia(const pci_device *device, pt_inventory *inventory) {
    pt_system_line line;
    const char *name = pt_system_read(&line, "Model:", "%s/proc/driver/nvidia/gpus/%s/information",
                                      device->root, device->address);
    if (*name) add(inventory, name, 0, 0);
}

static void add_intel(const pci_device *device, pt_inventory *inventory) {
    pt_system_line line;
    bool is_integrated = strncmp(device->address, "0000:00:", 8) == 0;
    if (!is_integrated) add(inventory, listed_name(device, &line), 0, 0);
}

static void walk_pci(const char *root, bool wants_nvidia, pt_inventory *inventory) {
    char pattern[PATH_MAX];
    glob_t folders = {0};
    snprintf(pattern, sizeof pattern, "%s/sys/bus/pci/devices/*", root);
    size_t count = glob(pattern, 0, NULL, &folders) == 0 ? folders.gl_pathc : 0;
    for (size_t i = 0; i < count; i++) {
        pci_device device = {root, folders.gl_pathv[i], strrchr(folders.gl_pathv[i], '/') + 1};
        long class = read_id(&device, "class") >> 16, vendor = read_id(&device, "vendor");
        if (vendor == AMD && (class == DISPLAY_CLASS || class == ACCELERATOR_CLASS))
            add_amd(&device, inventory);
        if (vendor == NVIDIA && class == DISPLAY_CLASS && wants_nvidia) add_nvidia(&device, inventory);
        if (vendor == INTEL && class == DISPLAY_CLASS) add_intel(&device, inventory);
    }
    globfree(&folders);
}

void pt_inventory_find_gpus(const char *root, pt_inventory *inventory) {
    if (strncmp(inventory->cpu, "Apple M", 7) == 0) {
        add_apple_chip(inventory);
        return;
    }
    ask_nvidia_smi(inventory);
    walk_pci(root, inventory->gpu_count == 0, inventory);
}
