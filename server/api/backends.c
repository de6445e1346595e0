/* Where benchmarks can run on this machine, and what to do where they cannot. */
#include "api/app.h"
#include "api/handlers.h"
#include "attention/cpu/machine.h"
#include "jobs/queue.h"

static void open_backend(pt_out *out, pt_backend backend, bool available) {
    pt_out_object(out, NULL);
    pt_out_string(out, "id", pt_backend_names[backend]);
    pt_out_bool(out, "available", available);
}

static void write_cpu(pt_out *out) {
    char name[80];
    pt_machine_cpu_name(name, sizeof name);
    open_backend(out, PT_BACKEND_CPU, true);
    pt_out_string(out, "name", name);
    pt_out_number(out, "threads", pt_cpu_default_threads());
    pt_out_array(out, "isas");
    for (int i = 0; pt_cpu_isa_name(i); i++) pt_out_string(out, NULL, pt_cpu_isa_name(i));
    pt_out_end(out);
    pt_out_end(out);
}

static void write_webgpu(pt_out *out, pt_queue *queue) {
    pt_adapter_list adapters;
    pt_error absence;
    bool available = pt_queue_adapters(queue, &adapters, &absence);
    open_backend(out, PT_BACKEND_WEBGPU, available);
    if (!available) pt_out_string(out, "reason", absence.text);
    pt_out_array(out, "adapters");
    for (int i = 0; i < adapters.count; i++) {
        pt_out_object(out, NULL);
        pt_out_number(out, "adapter", i);
        pt_out_string(out, "name", adapters.at[i].name);
        pt_out_bool(out, "software", adapters.at[i].software);
        pt_out_end(out);
    }
    pt_out_end(out);
    pt_out_end(out);
}

bool pt_api_backends(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    if (!pt_request_is_plain(request, error)) return false;
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_out_array(out, "backends");
    write_cpu(out);
    write_webgpu(out, app->queue);
    open_backend(out, PT_BACKEND_BROWSER, true); /* as far as the server can know */
    pt_out_end(out);
    pt_out_end(out);
    pt_out_end(out);
    return true;
}
