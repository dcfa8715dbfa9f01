/* Starts the Python beside it with the same arguments. With WINDOWED, no console opens. */
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

#define LONGEST 32768

#ifdef WINDOWED
#define PYTHON L"pythonw.exe"
#else
#define PYTHON L"python.exe"
#endif

static const wchar_t *after_program_name(const wchar_t *line) {
    for (int quoted = 0; *line && (quoted || (*line != L' ' && *line != L'\t')); line++)
        if (*line == L'"') quoted = !quoted;
    return line;
}

/* Ctrl+C reaches Python too, which writes what it has measured and then ends. */
static BOOL WINAPI keep_waiting(DWORD event) { return event == CTRL_C_EVENT; }

int wmain(void) {
    static wchar_t folder[LONGEST], line[2 * LONGEST];
    GetModuleFileNameW(NULL, folder, LONGEST);
    *wcsrchr(folder, L'\\') = 0;
    _snwprintf(line, 2 * LONGEST - 1, L"\"%ls\\python\\" PYTHON L"\" -I -B -X utf8 -m ovdiag%ls",
               folder, after_program_name(GetCommandLineW()));

    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION python;
    SetConsoleCtrlHandler(keep_waiting, TRUE);
    if (!CreateProcessW(NULL, line, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL, &startup, &python)) {
        const wchar_t *text = L"ovdiag cannot start python\\" PYTHON
                              L". Extract the whole zip first, then run it from that folder.";
#ifdef WINDOWED
        MessageBoxW(NULL, text, L"ovdiag", MB_ICONERROR);
#else
        fwprintf(stderr, L"%ls\n", text);
#endif
        return 1;
    }

    /* However this launcher ends, Python and its engines end with it. */
    HANDLE job = CreateJobObjectW(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job, python.hProcess);
    ResumeThread(python.hThread);

    DWORD status = 1;
    WaitForSingleObject(python.hProcess, INFINITE);
    GetExitCodeProcess(python.hProcess, &status);
    return (int)status;
}
