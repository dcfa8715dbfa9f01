// Stands in for the calls that Wine leaves empty: a disabled Intel GPU, and a power-saving mode.
// It is built against Windows' own headers, which so check ovdiag's constants.
#define _CFGMGR32_
#include <initguid.h>
#include <windows.h>
#include <cfgmgr32.h>

enum { BRIDGE = 1, GPU, COMPONENT };
static const WCHAR NAMES[] = L"PCI\\VEN_8086&DEV_461C\\1\0PCI\\VEN_8086&DEV_46D1&REV_00\\3&1&0&10\0";
static const ULONG WANTED = CM_GETIDLIST_FILTER_ENUMERATOR | CM_GETIDLIST_FILTER_PRESENT;
#define DRIVER_CLASS L"{stand-in}"

CONFIGRET WINAPI CM_Get_Device_ID_List_SizeW(PULONG length, PCWSTR filter, ULONG flags) {
    *length = ARRAYSIZE(NAMES);
    return flags == WANTED && !wcscmp(filter, L"PCI") ? CR_SUCCESS : CR_INVALID_FLAG;
}

CONFIGRET WINAPI CM_Get_Device_ID_ListW(PCWSTR filter, PWCHAR names, ULONG length, ULONG flags) {
    if (length < ARRAYSIZE(NAMES)) return CR_BUFFER_SMALL;
    memcpy(names, NAMES, sizeof NAMES);
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Locate_DevNodeW(PDEVINST node, DEVINSTID_W name, ULONG flags) {
    *node = wcsstr(name, L"46D1") ? GPU : BRIDGE;
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Get_DevNode_Status(PULONG flags, PULONG problem, DEVINST node, ULONG zero) {
    *flags = DN_HAS_PROBLEM;
    *problem = CM_PROB_DISABLED;
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Get_Child(PDEVINST child, DEVINST node, ULONG flags) {
    *child = COMPONENT;
    return node == GPU ? CR_SUCCESS : CR_NO_SUCH_DEVNODE;
}

CONFIGRET WINAPI CM_Get_Sibling(PDEVINST sibling, DEVINST node, ULONG flags) {
    return CR_NO_SUCH_DEVNODE;
}

CONFIGRET WINAPI CM_Get_DevNode_Registry_PropertyW(DEVINST node, ULONG which, PULONG type, PVOID value,
                                                   PULONG length, ULONG flags) {
#define GIVE(of_node, of_property, content) \
    if (node == of_node && which == of_property) \
        return memcpy(value, content, *length = sizeof content), CR_SUCCESS;
    static const DWORD BUS[] = {0}, ADDRESS[] = {2 << 16};
    GIVE(GPU, CM_DRP_BUSNUMBER, BUS)
    GIVE(GPU, CM_DRP_ADDRESS, ADDRESS)
    GIVE(GPU, CM_DRP_SERVICE, L"igfxn")
    GIVE(GPU, CM_DRP_COMPATIBLEIDS, L"PCI\\VEN_8086\0PCI\\CC_0300\0")
    GIVE(GPU, CM_DRP_DRIVER, DRIVER_CLASS L"\\0007")
    GIVE(COMPONENT, CM_DRP_DRIVER, DRIVER_CLASS L"\\0008")
    return CR_NO_SUCH_VALUE;
}

DWORD WINAPI PowerGetActiveScheme(HKEY root, GUID **plan) {
    *plan = LocalAlloc(0, sizeof(GUID));
    **plan = GUID_TYPICAL_POWER_SAVINGS;
    return 0;
}

HRESULT WINAPI PowerRegisterForEffectivePowerModeNotifications(ULONG version, void (*tell)(int, void *),
                                                               void *context, void **handle) {
    tell(1, context);
    return 0;
}

HRESULT WINAPI PowerUnregisterFromEffectivePowerModeNotifications(void *handle) { return 0; }
