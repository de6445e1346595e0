/* The man page, in roff. */
#include <string.h>

#include "cli/help.h"

/* A bare dash would be set as a hyphen, which a shell does not take for a flag's. */
static void put_escaped(pt_out *out, const char *text) {
    static const char special[] = "-\\'`~^\"";
    static const char *const escapes[] = {"\\-", "\\e", "\\(aq", "\\(ga", "\\(ti", "\\(ha", "\\(dq"};
    if (*text == '.') pt_out_text(out, "\\&");
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            pt_out_text(out, escapes[found - special]);
        else
            pt_out_bytes(out, text, 1);
    }
}

static void put_line(pt_out *out, const char *roff, const char *text) {
    pt_out_text(out, roff);
    put_escaped(out, text);
    pt_out_text(out, "\n");
}

static void put_entry(pt_out *out, pt_screen screen, const char *term, const char *meaning) {
    (void)screen;
    put_line(out, meaning ? ".TP\n.B " : ".PP\n", term);
    if (meaning) put_line(out, "", meaning);
}

static void put_command(pt_out *out, const pt_command *command) {
    char usage[128];
    snprintf(usage, sizeof usage, "pertoken %s%s%s", command->name, *command->usage ? " " : "",
             command->usage);
    put_line(out, ".SS ", usage);
    put_line(out, "", command->about);
    for (const char *const *example = command->examples; *example; example++)
        put_line(out, example == command->examples ? ".PP\nExamples:\n.IP\npertoken " : ".br\npertoken ",
                 *example);
    pt_help_list_flags(out, (pt_screen){0}, command, put_entry);
}

static const char *const statuses[][2] = {
    {"0", "The question was answered, even if the answer is that the model does not fit."},
    {"1", "Something failed, such as a benchmark, the data folder or standard output."},
    {"2", "The arguments or the files are wrong, or ask for what is not supported."},
    {"130", "Ctrl-C cancelled a benchmark."},
    {0},
};

static const char *const environment[][2] = {
    {"XDG_DATA_HOME",
     "The data folder is $XDG_DATA_HOME/pertoken if this is set, else ~/.local/share/pertoken."},
    {"PERTOKEN_TOKEN", "The token that a shared server asks for, in place of a new one at each start."},
    {"HF_TOKEN", "Opens gated repositories on the Hugging Face Hub."},
    {"HF_ENDPOINT", "A mirror of the Hub."},
    {"HF_HUB_OFFLINE", "If 1, nothing is fetched from the Hub."},
    {"PERTOKEN_ISA", "The instruction set of the CPU's kernels, in place of the best."},
    {"PT_WGPU_PREFIX", "The folder of your own copy of wgpu-native."},
    {"NO_COLOR", "Turns bold type off."},
    {0},
};

static void put_terms(pt_out *out, const char *heading, const char *const terms[][2]) {
    put_line(out, ".SH ", heading);
    for (; (*terms)[0]; terms++) put_entry(out, (pt_screen){0}, (*terms)[0], (*terms)[1]);
}

static bool write_manual(pt_call *call, pt_error *error) {
    (void)error;
    pt_out *out = &call->output;
    pt_out_text(out, ".TH PERTOKEN 1 \"\" \"pertoken " PT_VERSION "\" \"User Commands\"\n.nh\n.ad l\n");
    put_line(out, ".SH NAME\npertoken \\- ", PT_TAGLINE);
    put_line(out, ".SH SYNOPSIS\n.B pertoken\n", "COMMAND [MODEL] [FLAG]...");
    put_line(
        out, ".SH DESCRIPTION\n",
        "pertoken says whether a model fits on a device, how long each token takes, how many users it "
        "can serve and what training costs. It also times whole tokens on real kernels. Only serve needs a "
        "network.");
    put_line(out, ".PP\n",
             "Answers go to standard output, and warnings and progress to standard error. Every command "
             "takes --help and --version.");
    put_terms(out, "VALUES", pt_help_terms);
    put_line(out, ".SH ", "COMMANDS");
    for (const pt_command *const *command = pt_commands; *command; command++)
        if ((*command)->summary) put_command(out, *command);
    put_terms(out, "EXIT STATUS", statuses);
    put_terms(out, "ENVIRONMENT", environment);
    return true;
}

const pt_command pt_manual_command = {"manual", .about = "Prints the man page, in roff.", .usage = "",
                                      .run = write_manual};
