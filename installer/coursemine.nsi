; The Windows installer. `build` runs this in the folder that holds the files to install.

Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user


!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define REGISTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\coursemine"
!define PYTHONW "$INSTDIR\runtime\pythonw.exe"
!define START "-I -m coursemine.desktop"
!define PYTHON_DLL python312.dll

Name coursemine
OutFile "${SETUP}"
BrandingText "coursemine ${VERSION}"
InstallDir "$LOCALAPPDATA\Programs\coursemine"
InstallDirRegKey HKCU "${REGISTRY}" InstallLocation

Var Data

!define MUI_ICON coursemine.ico
!define MUI_UNICON coursemine.ico
!define MUI_WELCOMEPAGE_TEXT "$(Welcome)"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_TEXT "$(Installed)"
!define MUI_FINISHPAGE_RUN "${PYTHONW}"
!define MUI_FINISHPAGE_RUN_PARAMETERS "${START}"
!insertmacro MUI_PAGE_FINISH

!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!define MUI_FINISHPAGE_TEXT "$(Kept)"
!insertmacro MUI_UNPAGE_FINISH

; Windows' own language chooses among these.
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE German
!insertmacro MUI_LANGUAGE Spanish

LangString Welcome ${LANG_ENGLISH} "This installs coursemine for you alone, and needs no administrator.$\n$\nIf coursemine is running, it will be closed. Your courses stay as they are."
LangString Welcome ${LANG_GERMAN} "coursemine wird nur für Sie installiert. Administratorrechte sind nicht nötig.$\n$\nFalls coursemine läuft, wird es beendet. Ihre Kurse bleiben erhalten."
LangString Welcome ${LANG_SPANISH} "coursemine se instalará solo para usted. No hace falta un administrador.$\n$\nSi coursemine está abierto, se cerrará. Sus cursos se conservan."
LangString Installed ${LANG_ENGLISH} "coursemine is now in the Start menu. It opens in your browser, and your courses stay on this computer."
LangString Installed ${LANG_GERMAN} "coursemine steht jetzt im Startmenü. Es öffnet sich in Ihrem Browser, und Ihre Kurse bleiben auf diesem Computer."
LangString Installed ${LANG_SPANISH} "coursemine ya está en el menú Inicio. Se abre en su navegador, y sus cursos se quedan en este equipo."
LangString Kept ${LANG_ENGLISH} "coursemine is removed. Your courses are kept in$\n$\n$Data$\n$\nDelete that folder to erase them."
LangString Kept ${LANG_GERMAN} "coursemine wurde entfernt. Ihre Kurse liegen weiter in$\n$\n$Data$\n$\nLöschen Sie diesen Ordner, um sie zu löschen."
LangString Kept ${LANG_SPANISH} "coursemine se ha desinstalado. Sus cursos se conservan en$\n$\n$Data$\n$\nElimine esa carpeta para borrarlos."
LangString Running ${LANG_ENGLISH} "coursemine is still running. Close it, or restart the computer, and try again."
LangString Running ${LANG_GERMAN} "coursemine läuft noch. Beenden Sie es oder starten Sie den Computer neu, und versuchen Sie es noch einmal."
LangString Running ${LANG_SPANISH} "coursemine sigue abierto. Ciérrelo o reinicie el equipo, y vuelva a intentarlo."
LangString Unsuited ${LANG_ENGLISH} "coursemine needs Windows 10 or later."
LangString Unsuited ${LANG_GERMAN} "coursemine braucht Windows 10 oder neuer."
LangString Unsuited ${LANG_SPANISH} "coursemine necesita Windows 10 o posterior."
LangString Taken ${LANG_ENGLISH} "$INSTDIR\runtime belongs to another program. Install into another folder."
LangString Taken ${LANG_GERMAN} "$INSTDIR\runtime gehört zu einem anderen Programm. Installieren Sie in einen anderen Ordner."
LangString Taken ${LANG_SPANISH} "$INSTDIR\runtime pertenece a otro programa. Instale en otra carpeta."

; Close the installed version and delete it. Nothing is deleted while a process still uses it.
!macro RemoveRuntime
  SetOutPath "$TEMP"
  ${If} ${FileExists} "${PYTHONW}"
    ExecWait '"${PYTHONW}" -I -m coursemine quit'
  ${EndIf}
  StrCpy $1 0
  ${DoWhile} ${FileExists} "$INSTDIR\runtime\${PYTHON_DLL}"
    ; Windows lets nobody write to a library that is loaded.
    ClearErrors
    FileOpen $0 "$INSTDIR\runtime\${PYTHON_DLL}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    Sleep 500
    IntOp $1 $1 + 1
    ${If} $1 > 60
    ${AndIf} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(Running)" /SD IDCANCEL IDCANCEL`
      Abort "$(Running)"
    ${EndIf}
  ${Loop}
  RMDir /r "$INSTDIR\runtime"
!macroend

Function .onInit
  ${IfNot} ${AtLeastWin10}
    MessageBox MB_ICONSTOP "$(Unsuited)" /SD IDOK
    Abort
  ${EndIf}
  ; The icon is written first and deleted last, so it marks the folder as ours.
  ${If} ${FileExists} "$INSTDIR\runtime\*"
  ${AndIfNot} ${FileExists} "$INSTDIR\coursemine.ico"
    MessageBox MB_ICONSTOP "$(Taken)" /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

Section
  !insertmacro RemoveRuntime
  SetOutPath "$INSTDIR"
  File coursemine.ico
  File coursemine.cmd
  File LICENSE.txt
  WriteUninstaller "$INSTDIR\uninstall.exe"
  SetOutPath "$INSTDIR\runtime"
  File /r "runtime\*"

  SetOutPath "$INSTDIR"
  ; Python compiles a module when it is first imported, which would make the first click slow.
  ExecWait '"${PYTHONW}" -I -c "import coursemine.desktop.__main__ as d; d.precompile()"'
  CreateShortcut "$SMPROGRAMS\coursemine.lnk" "${PYTHONW}" "${START}" "$INSTDIR\coursemine.ico"
  WriteRegStr HKCU "${REGISTRY}" DisplayName coursemine
  WriteRegStr HKCU "${REGISTRY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${REGISTRY}" DisplayIcon "$INSTDIR\coursemine.ico"
  WriteRegStr HKCU "${REGISTRY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${REGISTRY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${REGISTRY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${REGISTRY}" EstimatedSize ${KILOBYTES}
  WriteRegDWORD HKCU "${REGISTRY}" NoModify 1
  WriteRegDWORD HKCU "${REGISTRY}" NoRepair 1
SectionEnd

Function un.onInit
  ; A copy of the uninstaller in another folder must delete nothing there.
  ${IfNot} ${FileExists} "$INSTDIR\coursemine.ico"
    Abort
  ${EndIf}
  ReadEnvStr $Data COURSEMINE_HOME
  ${If} $Data == ""
    StrCpy $Data "$LOCALAPPDATA\coursemine"
  ${EndIf}
FunctionEnd

Section Uninstall
  !insertmacro RemoveRuntime
  Delete "$SMPROGRAMS\coursemine.lnk"
  Delete "$INSTDIR\coursemine.cmd"
  Delete "$INSTDIR\LICENSE.txt"
  Delete "$INSTDIR\uninstall.exe"
  Delete "$INSTDIR\coursemine.ico"
  RMDir "$INSTDIR"
  DeleteRegKey HKCU "${REGISTRY}"
SectionEnd
