#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "http/server.h"
#include "http/token.h"

#define TOKEN_VARIABLE "PERTOKEN_TOKEN"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

enum { MAX_LIST_BYTES = 4096, MAX_URL_BYTES = 200 };

typedef struct {
    int port;
    const char *listen, *public_url, *allow_host, *allow_origin, *access_log, *data_dir, *hub_url;
} options;

static const pt_field flags[] = {
    {PT_FIELD(options, port, INT), 8080, 0, 65535, .doc = "the port to listen on; 0 takes any free one"},
    {PT_FIELD(options, listen, TEXT), .max = 64,
     .doc = "the IPv4 address to listen on; by default 127.0.0.1"},
    {PT_FIELD(options, public_url, TEXT), .max = MAX_URL_BYTES,
     .doc = "where a proxy offers the dashboard, such as https://team.example/pertoken/"},
    {PT_FIELD(options, allow_host, TEXT), .max = MAX_LIST_BYTES,
     .doc = "more host names to answer to, separated by commas"},
    {PT_FIELD(options, allow_origin, TEXT), .max = MAX_LIST_BYTES,
     .doc = "other sites whose pages may call the API, separated by commas; * is any"},
    {PT_FIELD(options, access_log, TEXT), .max = 1024,
     .doc = "a file that gets a line of JSON for each request; - is standard output"},
    {PT_FIELD(options, data_dir, TEXT), .max = 1024, .doc = PT_DATA_DIR_DOC},
    {PT_FIELD(options, hub_url, TEXT), .max = MAX_URL_BYTES,
     .doc = "where the page fetches models by id; by default https://huggingface.co"},
    {0},
};

/* What follows a URL's scheme, host and port; NULL if it does not start with those. They go into headers, so
 * they may hold nothing that would end or extend one. */
static const char *after_origin(const char *url) {
    size_t scheme = strncmp(url, "https://", 8) == 0 ? 8 : strncmp(url, "http://", 7) == 0 ? 7 : 0;
    size_t authority = strspn(url + scheme, LETTERS_AND_DIGITS ".-_:");
    return scheme && authority ? url + scheme + authority : NULL;
}

static bool are_origins(const char *list) {
    while (list && *list) {
        list = *list == '*' ? list + 1 : after_origin(list);
        if (!list || (*list && *list != ',')) return false;
        list += strspn(list, ", ");
    }
    return true;
}

static bool check_urls(const options *o, pt_error *error) {
    const char *hub_path = after_origin(o->hub_url), *path = o->public_url ? after_origin(o->public_url) : "";
    if (!hub_path || (*hub_path && strcmp(hub_path, "/") != 0))
        return pt_fail(error, PT_INVALID,
                       "--hub-url must be a scheme and a host in lower case, such as https://huggingface.co");
    if (!path || (*path && *path != '/') || strpbrk(path, "#? "))
        return pt_fail(error, PT_INVALID,
                       "--public-url must be a scheme, a host in lower case and perhaps a path, such as "
                       "https://team.example/pertoken/");
    return are_origins(o->allow_origin) ||
           pt_fail(
               error, PT_INVALID,
               "--allow-origin must list origins in lower case with no path, such as https://wiki.example");
}

static bool is_shared(const options *o) {
    return strncmp(o->listen, "127.", 4) != 0 || o->public_url || o->allow_host || o->allow_origin;
}

/* An empty variable is no token: a compose file passes one on when it is not set. */
static bool choose_token(const options *o, char made[PT_TOKEN_BYTES], const char **token, pt_error *error) {
    const char *given = getenv(TOKEN_VARIABLE);
    *token = given && *given ? given : is_shared(o) ? made : NULL;
    if (!*token) return true;
    return *token == made ? pt_token_generate(made, error) : pt_token_check(given, TOKEN_VARIABLE, error);
}

static void list_hosts(const options *o, char *hosts, size_t size) {
    const char *name = o->public_url ? strstr(o->public_url, "://") + 3 : "";
    snprintf(hosts, size, "%.*s,%s", (int)strcspn(name, ":/"), name, o->allow_host ? o->allow_host : "");
}

/* In one write, so that whoever reads the first line has them all. */
static void announce(const options *o, const pt_http_options *http, const char *made_token) {
    char here[96];
    bool is_local = strcmp(o->listen, "127.0.0.1") == 0 || strcmp(o->listen, "0.0.0.0") == 0;
    snprintf(here, sizeof here, "http://%s:%d", is_local ? "localhost" : o->listen, http->port);
    printf("pertoken %s is at %s (Ctrl-C stops it)\n", PT_VERSION, here);
    const char *url = o->public_url ? o->public_url : here;
    if (*made_token)
        printf("Anyone who can reach it may calculate. Running kernels and changing what is stored need this "
               "link:\n"
               "  %s%s#token=%s\n",
               url, url[strlen(url) - 1] == '/' ? "" : "/", made_token);
    else if (http->token)
        printf("Running kernels and changing what is stored need the token in " TOKEN_VARIABLE ".\n");
    fflush(stdout);
}

/* Blocked before any thread starts, so that all inherit the mask and only sigwait sees these. */
static sigset_t block_stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGINT, SIG_DFL); /* a shell starts background jobs with it ignored */
    return signals;
}

/* Calculations keep nothing, so those that outlast the wait are simply left. */
static void stop(pt_http *server, pt_app *app) {
    pt_app_hurry(app);
    if (pt_http_stop(server)) return;
    pt_app_abandon(app);
    _exit(EXIT_SUCCESS);
}

static bool serve(pt_call *call, pt_error *error) {
    options o;
    if (!pt_fields_read(call->options, "", flags, &o, error)) return false;
    if (!o.listen) o.listen = "127.0.0.1";
    if (!o.hub_url) o.hub_url = PT_HUB_URL;
    char hosts[MAX_URL_BYTES + MAX_LIST_BYTES + 2], made_token[PT_TOKEN_BYTES] = "";
    pt_http_options http = {o.listen, o.port, hosts, o.allow_origin, NULL, o.access_log};
    if (!check_urls(&o, error) || !choose_token(&o, made_token, &http.token, error)) return false;
    list_hosts(&o, hosts, sizeof hosts);

    sigset_t stop_signals = block_stop_signals();
    pt_app app = {.data_dir = o.data_dir, .hub_url = o.hub_url, .needs_token = http.token != NULL};
    pt_http *server = pt_app_open(&app, PT_APP_SERVES, error) ? pt_http_start(&app, &http, error) : NULL;
    bool started = server;
    if (started) {
        if (!pt_app_takes_writes(&app, error)) fprintf(stderr, "warning: %s\n", error->text);
        announce(&o, &http, made_token);
        int caught;
        sigwait(&stop_signals, &caught);
        stop(server, &app);
    }
    pt_app_close(&app);
    return started;
}

const pt_command pt_serve_command = {
    "serve",
    "run the dashboard and the API",
    .about = "Serves the dashboard and the API until Ctrl-C, by default only to this machine. Once --listen, "
             "--public-url, --allow-host or --allow-origin lets others in, they may calculate, but running "
             "kernels and changing what is stored need a token. Set " TOKEN_VARIABLE ", or one is made and "
             "printed as a link.",
    .usage = "[FLAG]...",
    .examples = {"serve --port 0"},
    .options = flags,
    .run = serve,
};
