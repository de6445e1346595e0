#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/marks.h"
#include "base/names.h"
#include "cli/arguments.h"
#include "cli/ask.h"
#include "cli/help.h"
#include "cli/here.h"

enum { SUCCESS, FAILURE, MISTAKE };

const pt_command *const pt_commands[] = {
    &pt_estimate_command,     &pt_sweep_command,    &pt_shortlist_command,
    &pt_serving_command,      &pt_plan_command,     &pt_runnable_command,
    &pt_machine_command,      &pt_training_command, &pt_layouts_command,
    &pt_bench_command,        &pt_runs_command,     &pt_calibrate_command,
    &pt_calibrations_command, &pt_trace_command,    &pt_models_command,
    &pt_inspect_command,      &pt_hardware_command, &pt_hosts_command,
    &pt_engines_command,      &pt_accuracy_command, &pt_backends_command,
    &pt_serve_command,        &pt_health_command,   &pt_fit_command,
    &pt_manual_command,       &pt_worker_command,   NULL};

static const pt_command *find_command(const char *name, pt_error *error) {
    pt_nearest nearest = {.typed = name};
    for (const pt_command *const *command = pt_commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0) return *command;
        if ((*command)->summary) pt_nearest_offer(&nearest, (*command)->name);
    }
    if (*name == '-')
        pt_error_set(error, PT_INVALID, "a command must come before \"%.64s\". See pertoken --help", name);
    else
        pt_error_set(error, PT_INVALID,
                     "\"%.64s\" is not a command; the nearest is \"%s\". See pertoken --help", name,
                     nearest.best);
    return NULL;
}

static bool is_given(char **arguments, const char *flag) {
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++)
        if (strcmp(*arguments, flag) == 0) return true;
    return false;
}

static bool run_command(pt_call *call, pt_flags *flags, char **arguments, pt_error *error) {
    pt_flags_gather(flags, call->command);
    call->fields = cJSON_CreateObject();
    call->options = cJSON_CreateObject();
    if (!call->fields || !call->options) return pt_fail_memory(error);
    if (!pt_arguments_read(call, flags, arguments, error) || !pt_call_add_machine(call, error)) return false;
    return (call->command->run ? call->command->run : pt_ask)(call, error);
}

static bool run(pt_call *call, pt_flags *flags, char **arguments, pt_error *error) {
    bool wants_help = is_given(arguments, "--help") || is_given(arguments, "-h");
    if (strcmp(arguments[0], "help") == 0) wants_help = true, arguments++;
    if (wants_help && (!arguments[0] || *arguments[0] == '-')) {
        pt_help_write(&call->output, pt_screen_of(stdout));
    } else if (is_given(arguments, "--version") || is_given(arguments, "-V") ||
               strcmp(arguments[0], "version") == 0) {
        pt_out_text(&call->output, "pertoken " PT_VERSION "\n");
    } else {
        call->command = find_command(arguments[0], error);
        if (!call->command) return false;
        if (!wants_help) return run_command(call, flags, arguments + 1, error);
        pt_help_write_command(&call->output, pt_screen_of(stdout), call->command);
    }
    return true;
}

/* A reader that has had enough, such as head, ends us as it ends any program: by SIGPIPE, in silence. */
static bool write_output(const pt_out *output, pt_error *error) {
    if (output->failed) return pt_fail_memory(error);
    signal(SIGPIPE, SIG_DFL);
    return !output->length ||
           (fwrite(output->text, 1, output->length, stdout) == output->length && fflush(stdout) == 0) ||
           pt_fail(error, PT_UNAVAILABLE, "cannot write to standard output: %s", strerror(errno));
}

/* The reply has lost its marks, because --json prints it as the API would. */
static const char *with_marks(const pt_call *call, const char *warning) {
    for (int i = 0; i < call->marked.count; i++) {
        char bare[PT_MESSAGE_BYTES];
        memcpy(bare, call->marked.text[i], sizeof bare);
        pt_unmark(bare);
        if (strcmp(bare, warning) == 0) return call->marked.text[i];
    }
    return warning;
}

static void tell(const pt_call *call, const char *lead, const char *marked) {
    char text[PT_MESSAGE_BYTES];
    snprintf(text, sizeof text, "%s", marked);
    pt_flags_respell(call->flags, text);
    pt_tell(lead, text);
}

static void tell_warnings(const pt_call *call) {
    for (int i = 0; i < call->assumed.count; i++) tell(call, "warning: ", call->assumed.text[i]);
    const cJSON *warning;
    cJSON_ArrayForEach (warning, pt_json_get(call->reply, "warnings"))
        if (cJSON_IsString(warning)) tell(call, "warning: ", with_marks(call, warning->valuestring));
}

static int tell_error(const pt_call *call, const pt_error *error) {
    tell(call, "pertoken: ", error->text);
    return error->kind >= PT_BUSY ? FAILURE : MISTAKE;
}

int pt_cli_run(int argc, char **argv) {
    pt_flags flags = {0};
    pt_call call = {.flags = &flags};
    pt_error error, output_error;
    if (argc < 2) {
        pt_help_write(&call.output, pt_screen_of(stderr));
        if (!call.output.failed) fputs(call.output.text, stderr);
        pt_out_release(&call.output);
        return MISTAKE;
    }
    signal(SIGPIPE, SIG_IGN); /* a worker's or a client's death must not be ours */
    signal(SIGXFSZ, SIG_IGN); /* a limit on files' sizes is then a full disk like any other */
    bool ok = run(&call, &flags, argv + 1, &error);
    int status = write_output(&call.output, &output_error) ? SUCCESS : tell_error(&call, &output_error);
    tell_warnings(&call);
    if (!ok) status = tell_error(&call, &error);
    pt_out_release(&call.output);
    cJSON_Delete(call.fields);
    cJSON_Delete(call.options);
    cJSON_Delete(call.reply);
    if (call.signal) { /* a shell leaves its loop only if the signal itself ends us */
        signal(call.signal, SIG_DFL);
        raise(call.signal);
    }
    return status;
}
