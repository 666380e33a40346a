/*
 * Preparing the data folder. Projects are attached by writing their account files: that is all an
 * attach leaves behind, and unlike the RPC it can also change a key without dropping any work.
 */
#include "boinc/host/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "boinc/host/own_apps.h"
#include "boinc/host/settings.h"
#include "boinc/host/state.h"
#include "boinc/names.h"

#define FILE_SIZE_MAX ((size_t)64 * 1024 * 1024)
#define SIGNATURE "<!-- crunchbox writes this file. Change the profile instead. -->\n"

int folder_lock(char **error)
{
    CLEANUP(freep) char *folder = path_absolute(".");
    struct flock whole = {.l_type = F_WRLCK};

    if (chmod(".", 0700) < 0)
        return fail(error, -errno, "cannot make %s private: %m; give it to the tasks' user",
                    folder);

    /* The file that a client without --allow_multiple_clients locks, so that one is kept out too.
     */
    CLEANUP(closep) int fd = open("lockfile", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(error, -errno, "cannot write in %s: %m", folder);
    if (fcntl(fd, F_OFD_SETLK, &whole) < 0)
        return fail(error, -EBUSY,
                    "another BOINC client is using %s; stop it, or give this job "
                    "a \"directory\" of its own",
                    folder);
    return TAKE_FD(fd);
}

int folder_write(const char *path, const char *bytes, size_t size, mode_t mode, char **error)
{
    CLEANUP(freep) char *old = NULL;
    size_t old_size;

    if (file_read(path, size, &old, &old_size) == 0 && old_size == size &&
        memcmp(old, bytes, size) == 0)
        return 0;

    int r = file_replace(path, bytes, size, mode);
    return r < 0 ? fail(error, r, "cannot write %s: %s", path, strerror(-r)) : 1;
}

static int write_text(const char *path, const char *text, char **error)
{
    return folder_write(path, text, strlen(text), 0600, error);
}

int folder_configure(const char *path, const char *text, char **error)
{
    CLEANUP(freep) char *signed_text = xasprintf(SIGNATURE "%s", text);
    CLEANUP(freep) char *kept = xasprintf("%s.before-crunchbox", path);
    CLEANUP(freep) char *old = NULL;

    if (file_read(path, FILE_SIZE_MAX, &old, NULL) == 0 && !text_after(old, SIGNATURE) &&
        rename(path, kept) < 0)
        return fail(error, -errno, "cannot keep %s: %m", path);
    return write_text(path, signed_text, error);
}

/* An account that is there keeps its address, under which the client has filed its work. */
static int write_account(const struct account *account, const char *name, char **error)
{
    CLEANUP(freep) char *path = xasprintf("account_%s.xml", name);
    CLEANUP(xml_freep) struct xml *old = NULL;

    xml_read(path, &old, NULL);
    if (text_equal(xml_text(old, "authenticator"), account->key))
        return 0;

    const char *url = xml_text(old, "master_url");
    CLEANUP(freep) char *text = settings_account(*url ? url : account->url, account->key);
    return write_text(path, text, error);
}

static int prepare_project(const struct account *account, const struct xml *state,
                           json_t *switching, char **error)
{
    CLEANUP(freep) char *name = boinc_url_folder(account->url);
    CLEANUP(freep) char *folder = xasprintf("projects/%s", name);

    int r = file_make_folders(folder, 0700);
    if (r < 0)
        return fail(error, r, "cannot make %s: %s", folder, strerror(-r));
    r = write_account(account, name, error);
    if (r >= 0)
        r = own_apps_prepare(account, state_project(state, account->url), error);
    if (r > 0)
        json_object_set_new(switching, name, json_true());
    return r;
}

/* The client reads the first of these that is whole, so each that exists must say the same. */
static int prepare_state(const struct order *order, char **error)
{
    static const char *const names[] = {"client_state_next.xml", "client_state.xml",
                                        "client_state_prev.xml"};
    bool is_new = true;

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        CLEANUP(freep) char *old = NULL;

        int r = file_read(names[i], FILE_SIZE_MAX, &old, NULL);
        is_new &= r == -ENOENT;
        if (r < 0 || !strstr(old, "</client_state>"))
            continue;

        CLEANUP(freep) char *text = settings_client_state(order, old);
        r = write_text(names[i], text, error);
        if (r < 0)
            return r;
    }

    CLEANUP(freep) char *first = settings_client_state(order, "");
    return is_new ? write_text("client_state.xml", first, error) : 0;
}

static int write_password(char **ret, char **error)
{
    unsigned long long random[2];

    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return fail(error, -EIO, "cannot make a password: %m");

    CLEANUP(freep) char *password = xasprintf("%016llx%016llx", random[0], random[1]);
    int r = write_text("gui_rpc_auth.cfg", password, error);
    if (r >= 0)
        *ret = TAKE(password);
    return r;
}

int folder_prepare(const struct order *order, json_t *switching, char **ret_password, char **error)
{
    CLEANUP(freep) char *cc_config = settings_cc_config(order, NULL, false);
    CLEANUP(freep) char *preferences = settings_preferences();
    CLEANUP(xml_freep) struct xml *state = NULL;

    xml_read("client_state.xml", &state, NULL);

    int r = folder_configure("cc_config.xml", cc_config, error);
    if (r >= 0)
        r = folder_configure("global_prefs_override.xml", preferences, error);
    for (size_t i = 0; r >= 0 && i < order->n_accounts; i++)
        r = prepare_project(&order->accounts[i], state, switching, error);
    if (r >= 0)
        r = prepare_state(order, error);
    return r < 0 ? r : write_password(ret_password, error);
}
